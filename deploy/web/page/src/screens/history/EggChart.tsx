import type { DayTotal } from "../../api";
import { Legend } from "../../components/Legend";
import { calendarDate, count } from "../../format";

/** The bars' area, in the units of the drawing. The labels stand around it. */
const WIDTH = 310;
const HEIGHT = 120;
/** The share of a day's width that its bar takes. */
const BAR_WIDTH = 0.66;

export function EggChart({ days }: { days: DayTotal[] }) {
  const total = days.reduce((sum, day) => sum + day.collected, 0);
  // It is even, so that the middle line stands at a whole number.
  const top = 2 * Math.ceil(Math.max(2, ...days.map((day) => day.collected + day.unconfirmed)) / 2);
  const y = (eggs: number) => HEIGHT * (1 - eggs / top);
  const slot = WIDTH / days.length;
  const labelEvery = Math.ceil(days.length / 4);

  const bar = (kind: string, index: number, from: number, eggs: number) =>
    eggs > 0 && (
      <rect
        class={kind}
        x={slot * (index + (1 - BAR_WIDTH) / 2)}
        y={y(from + eggs)}
        width={slot * BAR_WIDTH}
        height={y(0) - y(eggs)}
        rx={slot / 10}
      />
    );

  return (
    <>
      <p class="muted">
        <strong class="figure">{count(total, "egg")}</strong> in {days.length} days
      </p>
      <figure class="chart">
        <svg
          viewBox={`-22 -8 ${WIDTH + 40} ${HEIGHT + 30}`}
          role="img"
          aria-label="Chart of the eggs per day. The table below has its numbers."
        >
          {[0, top / 2, top].map((eggs) => (
            <>
              <path d={`M0 ${y(eggs)}H${WIDTH}`} />
              <text x="-13" y={y(eggs)}>
                {eggs}
              </text>
            </>
          ))}
          {days.map(({ date, collected, unconfirmed }, index) => (
            <g key={date}>
              {bar("collected", index, 0, collected)}
              {bar("unconfirmed", index, collected, unconfirmed)}
              {(days.length - 1 - index) % labelEvery === 0 && (
                <text x={slot * (index + 0.5)} y={HEIGHT + 14}>
                  {calendarDate(date)}
                </text>
              )}
            </g>
          ))}
        </svg>
        {days.some((day) => day.unconfirmed > 0) && (
          <Legend entries={{ collected: "Collected", unconfirmed: "Unconfirmed" }} />
        )}
      </figure>
      <details>
        <summary>Show as a table</summary>
        <table aria-label="Eggs per day">
          <thead>
            <tr>
              <th scope="col">Day</th>
              <th scope="col">Collected</th>
              <th scope="col">Unconfirmed</th>
            </tr>
          </thead>
          <tbody>
            {[...days].reverse().map(({ date, collected, unconfirmed }) => (
              <tr key={date}>
                <th scope="row">{calendarDate(date)}</th>
                <td>{collected}</td>
                <td>{unconfirmed}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </details>
    </>
  );
}
