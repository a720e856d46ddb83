import type { Teaching } from "../src/api/types";
import { button, expect, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";

test("marks are kept, and the model that learns from them is used and rolled back", async ({ page, program }) => {
  const teaching = () => program.get<Teaching>("teach");
  const marks = async () => (await teaching()).frames.map((frame) => frame.objects.map((object) => object.mark));
  await program.addPast();
  await page.goto("/#/teach");

  await button(page, "Egg").click();
  await expect(button(page, "Thing 1: egg")).toBeVisible();
  // This is near the second outline, but not on it.
  await page.getByRole("img", { name: "The whole picture" }).tap({ position: { x: 20, y: 170 } });
  await button(page, "Hen").click();
  await expect(button(page, "Thing 2: hen")).toBeVisible();
  await button(page, "Neither").press("Enter");
  await expect.poll(marks).toEqual([
    ["egg", "neither"],
    [null, null],
  ]);

  await button(page, "Next picture").click();
  await button(page, "Delete picture").click();
  await button(page, "Delete").click();
  await expect(page.getByText("1 of 1")).toBeVisible();
  expect(await marks()).toEqual([["egg", "neither"]]);

  await page.route(
    "**/api/teach",
    (route) => route.continue({ postData: { ...route.request().postDataJSON(), steps: 1 } }),
    { times: 1 },
  );
  await button(page, "Fine-tune").click();
  await expect(page.getByRole("progressbar")).toBeVisible();
  const result = page.getByRole("region", { name: "Before and after" });
  await expect(result.getByRole("row", { name: /^Eggs F1 \d\.\d\d \d\.\d\d$/ }).first()).toBeVisible({
    timeout: 240_000,
  });
  await result.scrollIntoViewIfNeeded();
  await checkLooks(page, "result");

  const opening = page.waitForEvent("popup");
  await page.getByRole("link", { name: "Open the full report" }).click();
  const report = await opening;
  await expect(report.locator("body")).toContainText((await teaching()).result!.verdict);
  await report.close();

  await button(page, "Use this model").click();
  await expect(result.getByText("In use")).toBeVisible();
  expect((await teaching()).model.name).not.toBe("bundled");
  await button(page, "Roll back").click();
  await expect(page.getByText("The robot uses the model that came with Clutch.")).toBeVisible();
});

test.describe("without libtorch", () => {
  test.use({ environment: { LIBTORCH: "missing" } });

  test("a fine-tuning fails, and the page offers to install it", async ({ page, program }) => {
    await program.addPast();
    await page.goto("/#/teach");
    await button(page, "Egg").click();
    await button(page, "Fine-tune").click();
    await expect(page.getByRole("alert")).toContainText("cannot find libtorch");
    await expect(button(page, "Install libtorch")).toBeEnabled();
  });
});
