import type { CDPSession, Locator, Page } from "@playwright/test";

/** A place in an element, as shares of its width and its height. */
type Place = [right: number, down: number];

/** A finger on a touch screen, and otherwise the mouse. Playwright's own finger can only tap. */
export class Pointer {
  constructor(
    private readonly page: Page,
    private readonly touchScreen: CDPSession | false,
  ) {}

  async press(element: Locator, place: Place) {
    await element.evaluate((element) => element.scrollIntoView({ block: "nearest" }));
    const point = await pointIn(element, place);
    if (this.touchScreen) return this.touch("touchStart", [point]);
    await this.page.mouse.move(point.x, point.y);
    await this.page.mouse.down();
  }

  async move(element: Locator, place: Place) {
    const point = await pointIn(element, place);
    await (this.touchScreen ? this.touch("touchMove", [point]) : this.page.mouse.move(point.x, point.y));
  }

  async lift() {
    await (this.touchScreen ? this.touch("touchEnd", []) : this.page.mouse.up());
  }

  /** As when the phone takes a touch for a gesture of its own. */
  cancel() {
    return this.touch("touchCancel", []);
  }

  private async touch(type: `touch${"Start" | "Move" | "End" | "Cancel"}`, touchPoints: { x: number; y: number }[]) {
    if (!this.touchScreen) throw new Error("this browser has no touch screen");
    await this.touchScreen.send("Input.dispatchTouchEvent", { type, touchPoints });
  }
}

async function pointIn(element: Locator, [right, down]: Place) {
  const { x, y, width, height } = (await element.boundingBox())!;
  return { x: x + right * width, y: y + down * height };
}
