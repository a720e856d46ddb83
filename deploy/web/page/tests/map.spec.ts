import type { Pen } from "../src/api/types";
import { boundsOf } from "../src/geometry";
import { button, expect, headline, openTab, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";

test("a drag draws a keep-out zone, which can be deleted @both", async ({ page, program, pointer }) => {
  const zones = async () => (await program.get<Pen>("pen")).keep_out;
  await page.goto("/#/map");
  await button(page, "Draw a zone").click();
  const wall = page.locator(".pen-map .wall");
  await pointer.press(wall, [0.7, 0.05]);
  await pointer.move(wall, [0.95, 0.3]);
  await pointer.lift();
  await checkLooks(page, "zone");
  await button(page, "Save zone").click();
  await expect(page.getByText("Zone 1", { exact: true })).toBeVisible();

  // The pen's side is 1.8 m, and y is up.
  const [near, far] = [0.7, 0.95].map((share) => expect.closeTo(1.8 * share, 1));
  expect((await zones()).map((zone) => boundsOf(zone))).toEqual([{ minX: near, maxX: far, minY: near, maxY: far }]);

  await button(page, "Delete zone 1").click();
  await button(page, "Delete").click();
  await expect(page.getByText("There are none.")).toBeVisible();
  expect(await zones()).toEqual([]);
});

test("a zone can be typed, and one over the robot's home is refused", async ({ page, expectedErrors }) => {
  expectedErrors.push(/409/);
  async function type(edges: Record<string, string>) {
    for (const [label, metres] of Object.entries(edges)) await page.getByLabel(label, { exact: true }).fill(metres);
    await page.keyboard.press("Enter");
  }
  await page.goto("/#/map");
  await button(page, "Draw a zone").press("Enter");
  await type({ Left: "0.2", Right: "0.7", Bottom: "0.2", Top: "0.7" });
  await expect(page.getByRole("alert")).toContainText(/home/i);
  await type({ Left: "1.4", Right: "1.8", Bottom: "1.5", Top: "1.8" });
  await expect(page.getByText("x 1.40 to 1.80 m, y 1.50 to 1.80 m")).toBeVisible();
});

test("mapping begins after a confirmation, shows on other screens, and can be cancelled", async ({ page, program }) => {
  await page.goto("/#/map");
  await button(page, "Map again").click();
  await expect(page.getByText("The robot moves in this step")).toBeVisible();
  expect((await program.state()).task).toBeNull();
  await button(page, "Begin").click();
  await expect(headline(page)).toHaveText("Mapping the pen");
  await expect(page.locator(".pen-map .seen-floor")).toHaveAttribute("d", /M/);
  await checkLooks(page, "mapping");

  await openTab(page, "History");
  await checkLooks(page, "task-link");
  await page.getByRole("link", { name: "Mapping the pen" }).click();
  const task = page.getByRole("region", { name: "Mapping the pen" });
  await task.getByRole("button", { name: "Cancel" }).click();
  await expect(task.getByRole("status")).toHaveText("Cancelled");
  await button(page, "Close").click();
  await expect(task).toBeHidden();
});
