// Which browser the tests use, and how it is set up.

import { existsSync } from "node:fs";
import path from "node:path";
import type { BrowserContext, BrowserContextOptions, LaunchOptions } from "@playwright/test";

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const files = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => path.join(folder, name)));
  const file = files.find(existsSync);
  if (!file) throw new Error("there is no chromium on PATH; use ./run test");
  return file;
}

export const LAUNCH_OPTIONS: LaunchOptions = {
  executablePath: findChromium(),
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
};

/** The robot's certificate is its own. */
const COMMON: BrowserContextOptions = { locale: "en-GB", timezoneId: "Europe/Berlin", ignoreHTTPSErrors: true };
export const PHONE = { ...COMMON, viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true };
export const DESKTOP = { ...COMMON, viewport: { width: 1280, height: 800 } };

/**
 * If CLUTCH_PAGE names a folder, the page's files come from there, so that a change can be tried without building the
 * program. The statuses and the headers are still the server's.
 */
export async function usePageFromDisk(context: BrowserContext) {
  const folder = process.env.CLUTCH_PAGE;
  if (!folder) return;
  await context.route(
    ({ pathname }) => pathname === "/" || (/^\/\w+\.\w+$/.test(pathname) && existsSync(path.join(folder, pathname))),
    async (route) => {
      const response = await route.fetch({ headers: await route.request().allHeaders() });
      const { pathname } = new URL(response.url());
      const name = pathname !== "/" ? pathname : response.ok() ? "index.html" : "pair.html";
      const { "content-length": _, ...headers } = response.headers();
      await route.fulfill({ status: response.status(), headers, path: path.join(folder, name) });
    },
  );
}
