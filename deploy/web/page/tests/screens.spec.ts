import { button, expect, headline, SCREENS, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";

test("every screen is accessible in light and dark, and can stop and release @both", async ({ page, program }) => {
  await program.addPast();
  for (const [route, words] of Object.entries(SCREENS)) {
    await page.goto(`/#/${route}`);
    await expect(page.getByRole("main").getByText(words).first()).toBeVisible();
    await expect(page.getByText("Simulated", { exact: true })).toBeVisible();
    await checkLooks(page, route);

    await expect(button(page, "Stop")).toBeInViewport({ ratio: 1 });
    await button(page, "Stop").click();
    await expect(headline(page)).toHaveText("Stopped");
    expect((await program.robot()).state).toBe("stopped");
    await button(page, "Release").click();
    await expect(headline(page)).toHaveText("Paused");
  }
});

test("Stop acts when it is touched, and does not wait for a click", async ({ page, pointer }) => {
  await page.goto("/");
  await pointer.press(button(page, "Stop"), [0.5, 0.5]);
  await expect(headline(page)).toHaveText("Stopped");
});

test("Stop is the keyboard's first control, and a new screen gives its heading the focus @both", async ({ page }) => {
  await page.goto("/");
  await expect(headline(page)).toHaveText("At home");
  await page.keyboard.press("Tab");
  await expect(button(page, "Stop")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(headline(page)).toHaveText("Stopped");

  await page.getByRole("link", { name: "Schedule", exact: true }).press("Enter");
  await expect(page.getByRole("heading", { name: "Schedule" })).toBeFocused();
  await expect(page).toHaveTitle("Schedule · Clutch");
  await button(page, "Add a schedule").press("Enter");
  await expect(page.getByRole("group", { name: "New schedule" })).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(button(page, "Add a schedule")).toBeFocused();
});

test("a screen says when it is loading, has failed, or has nothing to show", async ({ page, expectedErrors }) => {
  expectedErrors.push(/ERR_FAILED/);
  const request = new Promise<() => Promise<void>>((resolve) => {
    void page.route("**/api/teach", (route) => resolve(() => route.abort()), { times: 1 });
  });
  await page.goto("/#/teach");
  await expect(page.getByText("Loading…")).toBeVisible();
  await (
    await request
  )();
  await expect(page.getByRole("alert")).toContainText("This could not be loaded");
  await checkLooks(page, "failed");
  await button(page, "Try again").click();
  await expect(page.getByText("There is nothing to mark yet")).toBeVisible();
  await expect(button(page, "Fine-tune")).toBeDisabled();

  await page.goto("/#/history");
  await expect(page.getByText("There has been no mission yet")).toBeVisible();
  await checkLooks(page, "empty");
});
