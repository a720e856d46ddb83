import type { Route } from "@playwright/test";
import { button, expect, headline, livePicture, openTab, setHidden, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";

test("a frozen server leaves no old state on the page, and Stop still tries", async ({ page, program }) => {
  await page.goto("/#/map");
  await expect(page.getByRole("img", { name: "The robot is at" })).toBeVisible();
  program.signal("SIGSTOP");
  await expect(page.getByRole("img", { name: "The robot's place is not known" })).toBeVisible();
  await expect(page.locator(".pen-map .robot")).toHaveCount(0);
  program.signal("SIGCONT");

  await openTab(page, "Now");
  await expect(livePicture(page)).toBeVisible();
  await expect(page.getByTestId("Battery")).toContainText("%");
  program.signal("SIGSTOP");
  await expect(headline(page)).toHaveText("Link lost");
  await expect(page.getByRole("alert")).toContainText("The link to the robot is lost");
  await expect(livePicture(page)).toHaveCount(0);
  await expect(page.locator("body")).not.toContainText(/At home|%|0 of 6/);
  await expect(button(page, "Start")).toBeDisabled();

  await button(page, "Stop").click();
  const alarm = page.getByRole("alert").filter({ hasText: "The stop is not confirmed" });
  await expect(alarm).toBeVisible();
  await checkLooks(page, "lost");
  program.signal("SIGCONT");
  await expect(headline(page)).toHaveText("Stopped");
  await expect(livePicture(page)).toBeVisible();
  await button(page, "Stop").click();
  await expect(alarm).toBeHidden();
});

test("a picture goes when its stream stalls, though the state still comes", async ({ page }) => {
  await page.goto("/");
  await expect(livePicture(page)).toBeVisible();
  await page.route("**/api/camera*", () => {});
  await expect(page.getByText("The pictures do not arrive in time")).toBeVisible();
  await expect(livePicture(page)).toHaveCount(0);
  await expect(headline(page)).toHaveText("At home");
});

test("a hidden tab asks nothing, and shows nothing old when it comes back", async ({ page }) => {
  await page.goto("/");
  await expect(headline(page)).toHaveText("At home");
  await setHidden(page, true);
  // The server is well, so only a page that has stopped asking comes to this.
  await expect(headline(page)).toHaveText("Link lost");

  const held: Route[] = [];
  await page.route("**/api/state", (route) => held.push(route));
  await setHidden(page, false);
  await expect.poll(() => held.length).toBeGreaterThan(0);
  await expect(page.locator("body")).not.toContainText(/At home|%/);
  await page.unrouteAll();
  await expect(headline(page)).toHaveText("At home");
});

test("requests that hang leave a connection for Stop", async ({ page }) => {
  await page.goto("/");
  await expect(headline(page)).toHaveText("At home");
  const hanging: string[] = [];
  await page.route(/api\/(history|pen|teach|schedules|charging|setup)/, (route) => hanging.push(route.request().url()));
  // Together these screens ask for eight things.
  for (const tab of ["History", "Teach", "Schedule", "Set-up"]) await openTab(page, tab);
  await expect.poll(() => hanging.length).toBeGreaterThanOrEqual(3);
  await button(page, "Stop").click();
  await expect(headline(page)).toHaveText("Stopped");
  expect(hanging.length).toBeLessThan(6);
});

test.describe("without a controller", () => {
  test.use({ kind: "silent" });

  test("the page says that the robot is silent, and that a stop has not reached it", async ({
    page,
    expectedErrors,
  }) => {
    expectedErrors.push(/409/);
    await page.goto("/");
    await expect(headline(page)).toHaveText("Not responding");
    await expect(page.getByText("No picture is coming")).toBeVisible();
    await expect(button(page, "Start")).toBeDisabled();
    await expect(page.getByText("Simulated")).toHaveCount(0);
    await button(page, "Stop").click();
    await expect(page.getByRole("alert").filter({ hasText: "THE ROBOT MAY STILL BE MOVING" })).toBeVisible();
    await checkLooks(page, "silent");
  });
});
