// The four figures that an owner looks at first. Each is a dash while it is not known.

import type { ComponentChildren } from "preact";
import type { Robot, State } from "../../api";
import { Icon, type IconName } from "../../components/Icon";
import { capitalised, weekdayAndTime } from "../../format";
import { useLink } from "../../hooks/live";

/** More pockets than this do not fit on a tile. */
const MAX_DRAWN_POCKETS = 8;

export function Tiles({ state }: { state?: State }) {
  const { timeZone } = useLink();
  const nextRun = state?.next_run;
  return (
    <dl class="tiles">
      <Tile icon="egg" name="Eggs today" value={state?.eggs_today}>
        <a href="#/history">See the history</a>
      </Tile>
      <BasketTile basket={state?.robot?.basket} />
      <BatteryTile battery={state?.robot?.battery} />
      <Tile icon="clock" name="Next run" value={state && (nextRun ? weekdayAndTime(nextRun.time, timeZone) : "None")}>
        <a href="#/schedule">{nextRun?.name ?? (state?.time === null ? "Set the clock" : "Set a schedule")}</a>
      </Tile>
    </dl>
  );
}

function BasketTile({ basket }: { basket?: Robot["basket"] }) {
  if (!basket?.pockets) return <Tile icon="basket" name="Basket" />;
  const { used, pockets } = basket;
  return (
    <Tile icon="basket" name="Basket" value={`${used} of ${pockets}`}>
      {pockets <= MAX_DRAWN_POCKETS &&
        Array.from({ length: pockets }, (_, index) => <span class={index < used ? "pocket used" : "pocket"} />)}
    </Tile>
  );
}

function BatteryTile({ battery }: { battery?: Robot["battery"] }) {
  if (!battery) return <Tile icon="battery" name="Battery" />;
  const { level, percent, charger } = battery;
  const isLow = level !== "enough";
  const note = charger === "plugged_in" ? "Plugged in" : isLow && capitalised(level);
  return (
    <Tile icon="battery" name="Battery" value={percent === null ? "Not known" : `${percent}%`}>
      {percent !== null && <progress class={isLow ? "low" : undefined} max={100} value={percent} aria-hidden="true" />}
      {note && <span>{note}</span>}
    </Tile>
  );
}

interface TileProps {
  icon: IconName;
  name: string;
  value?: string | number | null;
  children?: ComponentChildren;
}

function Tile({ icon, name, value, children }: TileProps) {
  return (
    <div class="tile" data-testid={name}>
      <dt>
        <Icon name={icon} />
        {name}
      </dt>
      <dd class="tile-value">
        {value ?? (
          <span role="img" aria-label="Not known">
            –
          </span>
        )}
      </dd>
      <dd class="tile-note">{children}</dd>
    </div>
  );
}
