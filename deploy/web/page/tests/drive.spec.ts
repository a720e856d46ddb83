import type { Page } from "@playwright/test";
import type { Velocity } from "../src/api/types";
import { awaitPolls, button, expect, headline, notice, openTab, setHidden, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";

const STILL = { forward: 0, turn: 0 };
const AHEAD: [number, number] = [0.5, 0.1];
const joystick = (page: Page) => page.getByRole("application", { name: "Joystick" });

/** The velocities that the page has sent. */
let sent: Velocity[];

test.beforeEach(async ({ page }) => {
  sent = [];
  page.on("request", (request) => {
    if (!request.url().endsWith("/api/drive")) return;
    const { forward, turn } = request.postDataJSON();
    sent.push({ forward, turn });
  });
  await page.goto("/#/map/drive");
  await button(page, "Start driving").click();
  await expect(headline(page)).toHaveText("Driven by hand");
});

const expectSending = (velocity: Velocity) => expect.poll(() => sent.at(-1)).toEqual(velocity);

/** The page has sent a halt, and nothing after it. */
async function expectHalt(page: Page) {
  await expectSending(STILL);
  const count = sent.length;
  await awaitPolls(page, 2);
  expect(sent).toHaveLength(count);
}

test("the robot moves only while the pointer is down @both", async ({ page, program, pointer }) => {
  await checkLooks(page, "joystick");
  expect(sent).toEqual([]);
  let from = (await program.robot()).position;
  async function distance() {
    const [x, y] = (await program.robot()).position;
    return Math.hypot(x - from[0], y - from[1]);
  }

  await pointer.press(joystick(page), AHEAD);
  await expect.poll(distance, { intervals: [100] }).toBeGreaterThan(0.1);
  expect(sent[0]).toEqual(STILL);
  await pointer.lift();
  await expectHalt(page);
  await expect(async () => {
    from = (await program.robot()).position;
    await awaitPolls(page, 4);
    expect(await distance()).toBeLessThan(0.005);
  }).toPass();
  expect(await program.robot()).toMatchObject({ state: "driving", plan: [] });

  await button(page, "Pause").click();
  await openTab(page, "Now");
  const receipt = page.waitForResponse(/orders\/placed/);
  await button(page, "Placed").click();
  await expect(notice(page)).toHaveText((await (await receipt).json()).words);
});

test("the pad and the arrow keys turn left and right, and never back", async ({ page, program, pointer }) => {
  const { heading } = await program.robot();
  await pointer.press(joystick(page), [0.15, 0.92]);
  await expectSending({ forward: 0, turn: 1 });
  await expect.poll(async () => (await program.robot()).heading, { intervals: [100] }).toBeGreaterThan(heading + 0.2);
  await pointer.lift();

  await page.keyboard.down("ArrowUp");
  await page.keyboard.down("ArrowRight");
  await expectSending({ forward: 1, turn: -1 });
  await page.keyboard.up("ArrowUp");
  await expectSending({ forward: 0, turn: -1 });
  await page.keyboard.up("ArrowRight");
  await page.keyboard.down("ArrowDown");
  await expectHalt(page);
});

test("a cancelled touch, a lost focus, a hidden tab and leaving the screen each halt it", async ({ page, pointer }) => {
  await pointer.press(joystick(page), AHEAD);
  await expectSending({ forward: 1, turn: 0 });
  await pointer.cancel();
  await expectHalt(page);

  for (const interrupt of [
    () => page.evaluate(() => dispatchEvent(new Event("blur"))),
    () => setHidden(page, true).then(() => setHidden(page, false)),
    () => openTab(page, "Now"),
  ]) {
    await expect(joystick(page)).toBeVisible();
    await page.keyboard.down("ArrowLeft");
    await expectSending({ forward: 0, turn: 1 });
    await interrupt();
    await expectHalt(page);
    await page.keyboard.up("ArrowLeft");
  }
});

test("the page says when its requests come too late", async ({ page, pointer }) => {
  await page.route("**/api/drive", (route) =>
    route.continue({ postData: { ...route.request().postDataJSON(), stamp: 0 } }),
  );
  await pointer.press(joystick(page), AHEAD);
  await expect(page.getByText("The link is too slow")).toBeVisible();
  await page.unrouteAll();
  await expect(page.getByText("The link is too slow")).toBeHidden();
});
