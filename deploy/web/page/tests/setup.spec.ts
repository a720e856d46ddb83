import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Mqtt, Question } from "../src/api/types";
import { button, changeState, expect, headline, livePicture, notice, openTab, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";
import { freePort } from "./support/program";

test.describe("on a new robot", () => {
  test.use({ kind: "new" });

  test("the lens is measured with a live picture, and a step out of order says why it fails", async ({ page }) => {
    await page.goto("/");
    await expect(headline(page)).toHaveText("No map yet");
    await page.getByRole("link", { name: "Go to the set-up" }).click();
    await button(page, "Open: Camera mount").click();
    await page.getByLabel("Distance in millimetres").fill("120");
    await checkLooks(page, "step");
    const mount = page.waitForRequest((request) => request.method() === "POST");
    await button(page, "Begin").click();
    expect((await mount).postDataJSON()).toEqual({ kind: "mount", forward_m: 0.12 });
    await expect(page.getByRole("alert")).toContainText("calibrate the lens first");

    await button(page, "Open: Lens").click();
    await button(page, "Begin").click();
    const task = page.getByRole("region", { name: "Measuring the lens" });
    await expect(task).toContainText("hold the board still");
    await expect(livePicture(page)).toBeVisible();
    await checkLooks(page, "lens");
    await task.getByRole("button", { name: "Cancel" }).click();
    await expect(task.getByRole("status")).toHaveText("Cancelled");

    await page.getByRole("link", { name: "Checks" }).click();
    const finding = page.getByRole("listitem").filter({ hasText: "no egg gets a position" });
    await expect(finding.getByRole("code").first()).toHaveText("clutch calibrate camera");
    await openTab(page, "Map");
    await expect(page.getByText("There is no map yet")).toBeVisible();
  });
});

test.describe("on a LeKiwi", () => {
  test.use({ kind: "silent" });

  test("a calibration asks its questions one after another", async ({ page }) => {
    await page.goto("/#/setup");
    await button(page, "Open: Servos").click();
    await button(page, "Begin").click();
    const task = page.getByRole("region", { name: "Calibrating the servos" });
    await expect(task).toContainText("The arm will go limp");
    await checkLooks(page, "question");
    await button(page, "Enter").click();
    await expect(task).toContainText("Hold the arm straight ahead");

    await openTab(page, "Now");
    await page.getByRole("link", { name: "Calibrating the servos Answer" }).click();
    await button(page, "Enter").click();
    await expect(task).toContainText("Move each joint");
    await task.getByRole("button", { name: "Cancel" }).click();
    await expect(task.getByRole("status")).toHaveText("Cancelled");
  });
});

test("a question takes a number, a yes or a no", async ({ page }) => {
  // Only servos on an I2C bus lead to such questions, so the task is made up here.
  const questions: Question[] = [
    { question: "how many millimetres?", expects: "number" },
    { question: "did it move up?", expects: "yes_or_no" },
    { question: "did it move down?", expects: "yes_or_no" },
  ];
  const answers: unknown[] = [];
  await page.route("**/api/task/answer", (route) => {
    answers.push(route.request().postDataJSON());
    return route.fulfill({ status: 204 });
  });
  await changeState(page, () => ({
    task: {
      id: 1,
      kind: "servos",
      state: "running",
      log: [],
      progress: null,
      error: null,
      question: questions[answers.length] ?? null,
      question_number: answers.length + 1,
    },
  }));

  await page.goto("/#/setup");
  await page.getByLabel("Your answer").fill("-2.5");
  await button(page, "Enter").click();
  await button(page, "No").click();
  await expect(page.getByText("Did it move down?")).toBeVisible();
  await button(page, "Yes").click();
  await expect
    .poll(() => answers)
    .toEqual(["-2.5", "n", "y"].map((text, index) => ({ question_number: index + 1, text })));
});

test("every printout is there", async ({ page }) => {
  await page.goto("/#/setup/printouts");
  const links = page.getByRole("link", { name: /Marker|Chessboard|Card/ });
  await expect(links).toHaveCount(10);
  for (const link of await links.all()) {
    const response = await page.request.get((await link.getAttribute("href"))!);
    expect(await response.text()).toContain("<svg");
  }
});

test("a webhook is saved, keeps its token, gets a test, and is switched off", async ({ page, program }) => {
  const tokens: unknown[] = [];
  const receiver = createServer((request, response) => {
    tokens.push(request.headers.authorization);
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");

  await page.goto("/#/setup/alerts");
  await page.getByLabel("Address").fill(`http://127.0.0.1:${(receiver.address() as AddressInfo).port}/coop`);
  await page.getByLabel("Access token").fill("secret");
  await button(page, "Save").click();
  await expect(page.getByLabel("Access token")).toBeEmpty();
  await page.getByLabel("Allow an unencrypted connection").check();
  await button(page, "Save").click();
  await expect.poll(() => program.get("webhook")).toMatchObject({ settings: { allow_unencrypted: true } });
  await button(page, "Send a test").click();
  await expect(notice(page)).toHaveText("The test was delivered.");
  expect(tokens).toEqual(["Bearer secret"]);

  await button(page, "Switch off").click();
  await expect(page.getByLabel("Address")).toBeEmpty();
  expect(await program.get("webhook")).toMatchObject({ settings: null });
  receiver.close();
});

test("a broker is saved with orders off, shows that it does not answer, and is switched off", async ({
  page,
  program,
}) => {
  const port = await freePort();
  await page.goto("/#/setup/home-assistant");
  await page.getByLabel("Host").fill("127.0.0.1");
  await page.getByLabel("Encrypt the connection").uncheck();
  await expect(page.getByLabel("Port")).toHaveValue("1883");
  await page.getByLabel("Port").fill(String(port));
  await page.getByLabel("User name").fill("coop");
  await page.getByLabel("Password").fill("secret");
  await button(page, "Save").click();
  await expect(page.getByText("Not connected", { exact: true })).toBeVisible();
  await expect(page.getByRole("alert")).toBeVisible();
  expect(await program.get<Mqtt>("mqtt")).toMatchObject({
    has_password: true,
    settings: { port, tls: false, allow_unencrypted: false, accept_orders: false },
  });

  await button(page, "Switch off").click();
  await expect(page.getByText("Off", { exact: true })).toBeVisible();
  expect((await program.get<Mqtt>("mqtt")).settings).toBeNull();
});
