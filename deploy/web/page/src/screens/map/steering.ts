// Sends the velocity for as long as one touch lasts.
//
// The server lets a velocity run for 250 ms after the stamp that comes with it. So the robot halts by itself when these
// requests stop, and one that was held up moves nothing.

import { api, type Velocity } from "../../api";

const PERIOD_MS = 50;
/** One of the shared connections stays free for the halt. */
const MAX_IN_FLIGHT = 2;

export const STILL: Velocity = { forward: 0, turn: 0 };

export class Steering {
  velocity = STILL;
  private stamp?: number;
  private inFlight = 0;
  private hasEnded = false;
  private readonly timer = setInterval(() => this.tick(), PERIOD_MS);

  /** `report` is told whether each request came in time. */
  constructor(private readonly report: (isInTime: boolean) => void) {
    this.tick();
  }

  /** Halts the robot at once. */
  end() {
    this.hasEnded = true;
    clearInterval(this.timer);
    void this.send(STILL);
  }

  private tick() {
    // The first request moves nothing, and fetches a fresh stamp.
    if (this.stamp === undefined) {
      if (this.inFlight === 0) void this.send(STILL);
    } else if (this.inFlight < MAX_IN_FLIGHT) {
      void this.send(this.velocity);
    }
  }

  private async send(velocity: Velocity) {
    this.inFlight += 1;
    const answer = await api.drive(velocity, this.stamp ?? 0).catch(() => undefined);
    this.inFlight -= 1;
    if (answer) this.stamp = Math.max(this.stamp ?? 0, answer.stamp);
    if (!this.hasEnded) this.report(answer?.in_time ?? false);
  }
}
