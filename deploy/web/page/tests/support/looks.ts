import AxeBuilder from "@axe-core/playwright";
import { expect, test, type Page } from "@playwright/test";

const MIN_TARGET_PIXELS = 44;

/** Checks what is on the screen in light and in dark, and leaves a screenshot of each among the test's results. */
export async function checkLooks(page: Page, name: string) {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.screenshot({ path: test.info().outputPath(`${name.replace("/", "-")}-${colorScheme}.png`) });
    const axe = new AxeBuilder({ page }).setLegacyMode();
    // Only the colours differ between the two.
    const { violations } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
    const problems = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect.soft(problems, `${name}, ${colorScheme}`).toEqual([]);
  }

  const layout = await page.evaluate((min) => {
    const controls = document.querySelectorAll(
      "button, .button, nav a, a.row, summary, .field > input, select, .checkbox label",
    );
    const isSmall = ({ width, height }: DOMRect) => width > 0 && Math.round(Math.min(width, height)) < min;
    return {
      width: document.documentElement.scrollWidth,
      smallTargets: [...controls]
        .filter((control) => isSmall(control.getBoundingClientRect()))
        .map((control) => control.outerHTML),
    };
  }, MIN_TARGET_PIXELS);
  expect.soft(layout, name).toEqual({ width: page.viewportSize()?.width, smallTargets: [] });
}
