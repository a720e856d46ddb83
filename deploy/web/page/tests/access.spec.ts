import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Devices, Invitation } from "../src/api/types";
import { button, expect, headline, test } from "./support/fixtures";
import { checkLooks } from "./support/looks";
import { freePort } from "./support/program";

test.describe("over TLS", () => {
  test.use({ kind: "silent" });

  test("a device is paired by a code, invites another, and is revoked", async ({ page, program, expectedErrors }) => {
    expectedErrors.push(/401|403/);
    const name = "<b>Ada's phone</b>";
    const origin = `https://127.0.0.1:${await freePort()}`;
    const { code, links }: Invitation = JSON.parse(program.command("web", "open", new URL(origin).host, "--json"));
    await expect.poll(() => program.get<Devices>("devices")).toMatchObject({ open: true });

    await page.goto(links[0]!);
    await expect(page.getByLabel("One-time code")).toHaveValue(code.replace("-", ""));
    await expect(page).toHaveURL(`${origin}/`);
    await page.getByLabel("Name of this device").fill(name);
    await page.getByLabel("One-time code").fill("AAAA-AAAA");
    await button(page, "Pair").click();
    await expect(page.getByRole("alert")).toContainText("That code is wrong");
    await checkLooks(page, "pairing");
    await page.getByLabel("One-time code").fill(code);
    await button(page, "Pair").click();
    await expect(headline(page)).toHaveText("Not responding");

    await page.goto(links[0]!);
    await expect(page).toHaveURL(`${origin}/`);

    await page.goto(`${origin}/#/setup/devices`);
    await expect(page.getByRole("listitem")).toContainText(`${name} This device`);
    await button(page, "Get a code").click();
    await expect(page.getByRole("img", { name: "QR code" })).not.toHaveJSProperty("naturalWidth", 0);
    await checkLooks(page, "invitation");

    // Another tab, on the robot itself, revokes it.
    const local = await page.context().newPage();
    await local.goto("/#/setup/devices");
    await button(local, `Revoke ${name}`).click();
    await button(local, "End access").click();
    await expect(local.getByText("No device is paired")).toBeVisible();
    await expect(page.getByRole("heading", { name: "Pair this device" })).toBeVisible();
  });
});

test("another site in the same browser can neither order nor watch", async ({ page, program, expectedErrors }) => {
  expectedErrors.push(/another origin|CORS|ERR_FAILED|ERR_BLOCKED_BY_RESPONSE|frame-ancestors|403/);
  const site = createServer((_, response) =>
    response.setHeader("Content-Type", "text/html").end('<link rel="icon" href="data:,">'),
  );
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  await program.robot();
  await page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}/other/site`);

  const outcomes = await page.evaluate(async (robot) => {
    const read = (route: string) =>
      fetch(robot + route).then(
        () => "read",
        () => "refused",
      );
    const show = (route: string) =>
      Object.assign(new Image(), { src: robot + route })
        .decode()
        .then(
          () => "shown",
          () => "refused",
        );
    // A browser sends these without asking, and only hides their answers.
    for (const order of ["start", "stop"])
      await fetch(`${robot}/api/orders/${order}`, { method: "POST", mode: "no-cors" }).catch(() => {});
    const frame = Object.assign(document.createElement("iframe"), { src: `${robot}/api/state` });
    await new Promise((loaded) => (document.body.appendChild(frame).onload = loaded));
    return Promise.all([read("/api/state"), read("/api/camera"), show("/api/print/marker-0.svg")]);
  }, program.origin);
  expect(outcomes).toEqual(["refused", "refused", "refused"]);
  expect(await page.frames()[1]!.content()).not.toContain("headline");

  // The page's own order is obeyed after those, so they would have shown by now.
  await page.goto("/");
  const receipt = page.waitForResponse(/orders\/emptied/);
  await button(page, "Emptied").click();
  expect((await receipt).ok()).toBe(true);
  expect((await program.robot()).state).toBe("idle");
  site.close();
});
