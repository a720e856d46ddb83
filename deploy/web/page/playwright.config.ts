import { defineConfig } from "@playwright/test";
import { DESKTOP, LAUNCH_OPTIONS, PHONE } from "./tests/support/browser";

export default defineConfig({
  testDir: "tests",
  // A simulated robot runs in real time, and needs the processor.
  workers: 1,
  // These limits only bound a hang.
  timeout: 300_000,
  expect: { timeout: 45_000 },
  forbidOnly: true,
  reporter: "list",
  use: { launchOptions: LAUNCH_OPTIONS, actionTimeout: 45_000, screenshot: "only-on-failure" },
  projects: [
    { name: "phone", use: PHONE },
    { name: "desktop", use: DESKTOP, grep: /@both/ },
  ],
});
