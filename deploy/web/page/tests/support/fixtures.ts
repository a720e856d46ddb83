// What every test gets: a program of its own, its page, and a watch on the browser.

import { test as base, expect, type Page } from "@playwright/test";
import type { State } from "../../src/api/types";
import { usePageFromDisk } from "./browser";
import { Pointer } from "./pointer";
import { Program, type ProgramKind } from "./program";

export { expect };

interface Fixtures {
  kind: ProgramKind;
  /** More variables for the program. */
  environment: Record<string, string>;
  program: Program;
  /** The console's errors that this test causes on purpose. Any other fails it, as does a request to another host. */
  expectedErrors: RegExp[];
  pointer: Pointer;
}

export const test = base.extend<Fixtures>({
  kind: ["modelled", { option: true }],
  environment: [{}, { option: true }],

  program: async ({ kind, environment }, use, testInfo) => {
    const program = new Program(environment);
    try {
      await program.start(kind);
      await use(program);
      if (testInfo.status !== testInfo.expectedStatus) await testInfo.attach("log", { body: program.log });
    } finally {
      await program.end();
    }
  },

  baseURL: ({ program }, use) => use(program.origin),

  expectedErrors: ({}, use) => use([]),

  context: async ({ context, expectedErrors }, use) => {
    const errors: string[] = [];
    // A violation of the content security policy is one of the console's errors.
    context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    context.on("weberror", (error) => errors.push(String(error.error())));
    context.on("dialog", (dialog) => errors.push(`a dialog: ${dialog.message()}`));
    context.on("request", (request) => {
      const { protocol, origin } = new URL(request.url());
      const isOwn =
        request.isNavigationRequest() || protocol === "data:" || origin === new URL(request.frame().url()).origin;
      if (!isOwn) errors.push(`a request to another origin: ${request.url()}`);
    });
    await usePageFromDisk(context);
    await use(context);
    await context.unrouteAll({ behavior: "ignoreErrors" });
    expect(errors.filter((error) => !expectedErrors.some((pattern) => pattern.test(error)))).toEqual([]);
  },

  page: async ({ page }, use) => {
    await use(page);
    await page.unrouteAll({ behavior: "ignoreErrors" });
  },

  pointer: async ({ page, hasTouch }, use) =>
    use(new Pointer(page, hasTouch && (await page.context().newCDPSession(page)))),
});

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const headline = (page: Page) => page.getByRole("status", { name: "State" });
export const notice = (page: Page) => page.getByRole("status", { name: "Notice" });
export const livePicture = (page: Page) => page.getByRole("img", { name: "Live picture" });
export const openTab = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name }).click();

/** A headless browser never hides a tab by itself. */
export function setHidden(page: Page, isHidden: boolean) {
  return page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, isHidden);
}

/** Changes a part of each state on its way to the page, for a case that no program here can be brought into. */
export function changeState(page: Page, change: () => Partial<State>) {
  return page.route("**/api/state", async (route) => {
    const state = await (await route.fetch()).json();
    await route.fulfill({ json: { ...state, ...change() } });
  });
}

/** Lets time pass by the page's own measure: until it has had so many more answers about the state. */
export async function awaitPolls(page: Page, count: number) {
  for (let poll = 0; poll < count; poll++) await page.waitForResponse("**/api/state");
}

/** By route, with words that show that the screen has loaded. It takes a robot with a past. */
export const SCREENS = {
  now: "Live",
  map: "Obstacle",
  "map/drive": "Live",
  schedule: "Time zone",
  history: "Show older missions",
  "history/34": "Egg 3",
  teach: "1 of 2",
  setup: "Redo",
  "setup/checks": "checks passed",
  "setup/printouts": "Marker 7",
  "setup/alerts": "Access token",
  "setup/home-assistant": "User name",
  "setup/devices": "No device is paired",
};
