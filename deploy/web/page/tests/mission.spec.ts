import { readFile } from "node:fs/promises";
import type { Page } from "@playwright/test";
import { button, expect, headline, livePicture, notice, openTab, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";

async function exportCsv(page: Page): Promise<string[]> {
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export CSV" }).click();
  return (await readFile(await (await download).path(), "utf8")).trim().split(/\r?\n/);
}

test.describe("with the camera and the network", () => {
  test.use({ kind: "rendered" });

  test("a mission goes from Start into the history, with a photo of its egg", async ({ page }) => {
    await page.goto("/");
    await expect(livePicture(page)).toHaveAccessibleName("Live picture, with 1 egg and 0 hens");
    await expect(page.getByTestId("Basket")).toContainText("0 of 6");

    const order = page.waitForResponse(/orders\/start\?stamp=\d+$/);
    await button(page, "Start").click();
    await expect(notice(page)).toHaveText((await (await order).json()).words);
    await expect(page.getByText("has found 1 egg")).toBeVisible();
    await button(page, "Pause").click();
    await expect(headline(page)).toHaveText("Paused");
    await button(page, "Start").click();

    await openTab(page, "Map");
    await expect(page.getByRole("img", { name: "knows of 1 egg" })).toBeVisible();
    await expect(page.getByRole("list", { name: "Legend" })).toContainText("Path");

    // The list follows the mission without being loaded anew.
    await openTab(page, "History");
    const entry = page.getByRole("link", { name: "1 egg collected" });
    await expect(entry).toContainText("Searched the whole pen", { timeout: 240_000 });
    expect((await exportCsv(page))[1]).toMatch(/"searched","",1,0,0$/);
    await entry.click();
    await expect(page.getByRole("img", { name: "Photo of egg 1" })).toHaveJSProperty("naturalWidth", 192);
    await expect(page.getByRole("img", { name: "Map of the mission's path" })).toBeVisible();
    await checkLooks(page, "mission");

    await openTab(page, "Now");
    await expect(page.getByTestId("Eggs today")).toContainText("1");
    await expect(page.getByTestId("Basket")).toContainText("1 of 6");
    await button(page, "Emptied").click();
    await expect(page.getByTestId("Basket")).toContainText("0 of 6");
  });
});

test("a long history is paged and counted, and says what was skipped or left", async ({ page, program }) => {
  await program.addPast();
  await page.goto("/#/history");
  const missions = page.getByRole("region", { name: "Missions" }).getByRole("listitem");
  await expect(missions).toHaveCount(30);
  await button(page, "Show older missions").click();
  await expect(missions).toHaveCount(35);
  await expect(button(page, "Show older missions")).toBeHidden();

  await expect(missions.first()).toContainText("Its basket was full.");
  await expect(missions.first()).toContainText("=cmd|<img src=x onerror=alert(1)>");
  expect((await exportCsv(page)).at(-1)).toContain(`"'=cmd|`);

  await button(page, "90 days").click();
  await expect(page.getByText("85 eggs in 90 days")).toBeVisible();
  await expect(page.getByRole("img", { name: "Map of the places of 87 eggs" })).toBeVisible();
  await page.getByText("Show as a table").click();
  await expect(page.getByRole("table", { name: "Eggs per day" }).getByRole("row")).toHaveCount(1 + 90);

  await page.getByRole("link", { name: "1 egg collected, 1 unconfirmed, 1 left" }).click();
  await expect(page.getByRole("listitem").filter({ hasText: "Egg 3: left" })).toContainText("There was no way to it");
});
