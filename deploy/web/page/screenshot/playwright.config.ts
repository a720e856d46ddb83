import { defineConfig } from "@playwright/test";
import config from "../playwright.config";
import { PHONE } from "../tests/support/browser";

export default defineConfig({
  ...config,
  testDir: ".",
  outputDir: "../test-results",
  timeout: 900_000,
  expect: { timeout: 600_000 },
  projects: [{ use: { ...PHONE, viewport: { width: 390, height: 810 } } }],
});
