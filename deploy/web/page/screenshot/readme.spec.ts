// Makes the README's picture: four screens of a phone, during and after one mission of the demo.

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Browser } from "@playwright/test";
import type { CameraFrame } from "../src/api/types";
import { button, expect, headline, notice, openTab, test } from "../tests/support/fixtures";

const OUTPUT = fileURLToPath(new URL("../../../../docs/web.png", import.meta.url));
/** An egg of this width in the camera's picture is easy to see. */
const NEAR_EGG_PIXELS = 24;

test.use({ kind: "demo" });

test("docs/web.png", async ({ page, program, browser }) => {
  const screens: Buffer[] = [];
  async function capture(colorScheme: "light" | "dark") {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await expect(notice(page)).toBeEmpty();
    screens.push(await page.screenshot());
  }

  await page.goto("/#/schedule");
  await button(page, "Add a schedule").click();
  await button(page, "Save").click();
  await expect(page.getByRole("switch")).toBeVisible();
  await openTab(page, "Now");
  await expect(headline(page)).toHaveText("At home");
  await button(page, "Start").click();

  await expect(headline(page)).toHaveText("Going to an egg");
  const nearestEgg = async () => (await program.get<CameraFrame | null>("camera"))?.eggs[0]?.bbox[2] ?? 0;
  await expect.poll(nearestEgg, { intervals: [100] }).toBeGreaterThan(NEAR_EGG_PIXELS);
  await capture("light");

  await openTab(page, "Map");
  await expect(page.getByRole("list", { name: "Legend" })).toContainText(/Plan.*Collected/);
  await capture("dark");

  await openTab(page, "History");
  await expect(headline(page)).toHaveText(/Basket full|At home/);
  await page.getByRole("link", { name: "collected" }).click();
  await expect(page.getByRole("main")).not.toContainText("Under way");
  await expect(page.getByRole("img", { name: "Photo of egg 1" })).toBeVisible();
  await capture("light");

  await openTab(page, "Teach");
  await expect(page.locator(".outlines.whole image[href], .empty")).toBeVisible();
  await capture("dark");

  execFileSync("pngquant", ["--force", "--strip", "--speed=1", `--output=${OUTPUT}`, "-"], {
    input: await sideBySide(browser, screens),
  });
});

async function sideBySide(browser: Browser, screens: Buffer[]): Promise<Buffer> {
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 }, isMobile: false });
  await page.setContent(`
    <style>
      div { display: inline-flex; gap: 24px }
      img { border: 6px solid #4a4136; border-radius: 26px }
    </style>
    <div>${screens.map((png) => `<img src="data:image/png;base64,${png.toString("base64")}">`).join("")}</div>
  `);
  return page.locator("div").screenshot({ omitBackground: true });
}
