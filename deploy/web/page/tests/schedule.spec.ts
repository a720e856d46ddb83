import type { Schedules } from "../src/api/types";
import { button, changeState, expect, openTab, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";

const HOSTILE_NAME = "=cmd|<img src=x onerror=alert(1)>";

test("a schedule is added, changed, switched and deleted, and its name stays text", async ({ page, program }) => {
  const saved = () => program.get<Schedules>("schedules");
  await page.goto("/#/schedule");
  await button(page, "Add a schedule").click();
  await page.getByLabel("Name").fill(HOSTILE_NAME);
  await page.getByLabel("Time", { exact: true }).fill("06:30");
  await button(page, "Saturday").click();
  await button(page, "Sunday").click();
  await checkLooks(page, "form");
  await button(page, "Save").click();
  await expect(page.getByRole("listitem")).toContainText(`${HOSTILE_NAME}Monday to Friday`);
  await checkLooks(page, "list");
  expect(await saved()).toEqual({
    time_zone: "Europe/Berlin",
    schedules: [{ name: HOSTILE_NAME, time: "06:30:00", days: ["mon", "tue", "wed", "thu", "fri"], enabled: true }],
  });

  await page.getByLabel("Time zone").selectOption("America/New_York");
  await expect.poll(saved).toMatchObject({ time_zone: "America/New_York" });
  await openTab(page, "Now");
  await expect(page.getByTestId("Next run")).toContainText(`6:30${HOSTILE_NAME}`);
  await expect(page.getByRole("main").locator("img")).toHaveCount(0);

  await page.getByRole("link", { name: HOSTILE_NAME }).click();
  await button(page, `Edit ${HOSTILE_NAME}`).click();
  await page.getByRole("textbox", { name: "Name" }).fill("Early");
  await button(page, "Save").click();
  await page.getByRole("switch", { name: "Early" }).click();
  await expect(page.getByRole("switch")).not.toBeChecked();
  expect((await saved()).schedules).toMatchObject([{ name: "Early", enabled: false }]);

  await button(page, "Delete Early").click();
  await button(page, "Delete").click();
  await expect(page.getByText("There is no schedule yet")).toBeVisible();
  expect((await saved()).schedules).toEqual([]);
});

test("an open form keeps to its schedule and its switch, and undoes no other device's change", async ({
  page,
  program,
}) => {
  const saved = async () => (await program.get<Schedules>("schedules")).schedules;
  const store = (names: string[]) => {
    const schedules = names.map((name) => ({ name, time: "06:30", days: ["mon"], enabled: true }));
    return page.request.put("/api/schedules", { data: { time_zone: "Europe/Berlin", schedules } });
  };
  await store(["First", "Second", "Third"]);
  await page.goto("/#/schedule");
  await button(page, "Edit Second").click();
  await page.getByRole("textbox", { name: "Name" }).fill("Changed");
  await button(page, "Delete First").click();
  await button(page, "Delete").click();
  await expect(page.getByRole("switch")).toHaveCount(2);
  await page.getByRole("switch", { name: "Second" }).click();
  await expect(page.getByRole("switch", { name: "Second" })).not.toBeChecked();
  await button(page, "Save").click();
  await expect(page.getByRole("switch", { name: "Changed" })).not.toBeChecked();
  expect(await saved()).toMatchObject([{ name: "Changed" }, { name: "Third", enabled: true }]);

  await store(["Third", "Elsewhere"]);
  await page.getByRole("switch", { name: "Third" }).click();
  await expect(page.getByRole("alert")).toContainText("another device");
  await expect(page.getByRole("switch", { name: "Elsewhere" })).toBeVisible();
  expect(await saved()).toMatchObject([{ name: "Third", enabled: true }, { name: "Elsewhere" }]);
});

test("a robot that does not know the time is offered this device's", async ({ page }) => {
  // The computer's clock is right, and a test must not set it.
  let time: string | null = null;
  await changeState(page, () => ({ time }));
  await page.route("**/api/clock", (route) => route.fulfill({ status: 204 }));
  await page.clock.setFixedTime("2030-05-06T07:08:09Z");
  await page.goto("/#/schedule");
  const request = page.waitForRequest("**/api/clock");
  await button(page, "Use this device's time").click();
  expect((await request).postDataJSON()).toEqual({ time: "2030-05-06T07:08:09.000Z" });
  time = "2030-05-06T07:08:09Z";
  await expect(page.getByText("The robot does not know the time")).toBeHidden();
});

test.describe("on a new robot", () => {
  test.use({ kind: "new" });

  test("the owner says how the battery is charged", async ({ page, program }) => {
    await page.goto("/#/schedule");
    await expect(page.getByText("How do you charge the battery?")).toBeVisible();
    await checkLooks(page, "charging");
    await button(page, "I take the battery out to charge it").click();
    await expect(button(page, "That is no longer true")).toBeVisible();
    expect(await program.get("charging")).toEqual({ off_robot: true });
  });
});
