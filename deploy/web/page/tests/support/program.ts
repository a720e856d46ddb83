// The built `clutch`, which CLUTCH_PROGRAM names, serving its page from a temporary folder of its own.

import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { CameraFrame, Robot, State } from "../../src/api/types";

const SUPPORT = fileURLToPath(new URL(".", import.meta.url));
const SCRIPTS = path.join(SUPPORT, "../../../../../scripts");
const SMALL_COOP = ["sim", "--coop", "bare", "--pen", "1.8", "--eggs", "1", "--hens", "0"];
const TEST_CAMERA = "videotestsrc is-live=true pattern=smpte ! video/x-raw,width=320,height=240,framerate=10/1";

export type ProgramKind =
  /** A small simulated coop, with a black picture. It takes little of the processor. */
  | "modelled"
  /** The same, with the camera and the network. */
  | "rendered"
  | "demo"
  /** A new robot with a camera, but no servos and no map. */
  | "new"
  /** The page of a LeKiwi whose servos answer, but whose controller and camera do not. */
  | "silent";

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export class Program {
  /** Such as `http://127.0.0.1:40000`. */
  origin = "";
  /** What its processes have logged. */
  log = "";
  private readonly folder = mkdtempSync(path.join(tmpdir(), "clutch-page-"));
  private readonly children: ChildProcess[] = [];
  private readonly file = process.env.CLUTCH_PROGRAM ?? "";
  private readonly options = {
    cwd: this.folder,
    env: {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("XDG_"))),
      HOME: this.folder,
      XDG_STATE_HOME: this.folder,
      PYTHONPATH: SCRIPTS,
    },
  };

  constructor(environment: Record<string, string>) {
    Object.assign(this.options.env, environment);
  }

  async start(kind: ProgramKind) {
    if (!existsSync(this.file)) throw new Error("set CLUTCH_PROGRAM to the path of the built `clutch`");
    this.origin = await this.spawn(this.file, await this.prepare(kind), /http:\/\/[\d.:]+/);
  }

  /** Gives the command's arguments. */
  private async prepare(kind: ProgramKind): Promise<string[]> {
    switch (kind) {
      case "modelled":
        return [...SMALL_COOP, "--modelled", "--web", "0"];
      case "rendered":
        return [...SMALL_COOP, "--web", "0"];
      case "demo":
        return ["demo", "--web", "0"];
      case "new":
        await this.configure(`[capture]\ngstreamer = "${TEST_CAMERA}"`);
        return ["run", "--web", "0", "--config", "robot.toml"];
      case "silent": {
        const port = await this.spawn("python3", [path.join(SUPPORT, "servos.py")], /\/dev\/.*/);
        await this.configure(`[body]\nkind = "lekiwi"\n[feetech]\nport = "${port}"\ntimeout_ms = 1000`);
        return ["web", "--listen", "0", "--config", "robot.toml"];
      }
    }
  }

  private async configure(tables: string) {
    const bus = `[bus]\nendpoint = "tcp/127.0.0.1:${await freePort()}"`;
    writeFileSync(path.join(this.folder, "robot.toml"), `${bus}\n${tables}\n`);
  }

  /** Starts a process in a group of its own, and waits until it prints something that matches. */
  private spawn(file: string, args: string[], expected: RegExp): Promise<string> {
    const child = spawn(file, args, { ...this.options, detached: true });
    this.children.push(child);
    child.stderr.on("data", (text) => (this.log += text));
    return new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        const match = expected.exec(line);
        if (match) resolve(match[0]);
      });
      child.on("error", reject).on("close", () => reject(new Error(`${file} has ended:\n${this.log}`)));
    });
  }

  signal(signal: NodeJS.Signals) {
    for (const child of this.running()) process.kill(-child.pid!, signal);
  }

  async end() {
    const exits = this.running().map((child) => once(child, "exit"));
    this.signal("SIGKILL");
    await Promise.all(exits);
    rmSync(this.folder, { recursive: true, maxRetries: 5 });
  }

  private running() {
    return this.children.filter((child) => child.pid && child.exitCode === null && child.signalCode === null);
  }

  /** Runs another command of the program for the same robot, and gives its output. */
  command(...args: string[]): string {
    return execFileSync(this.file, [...args, "--config", "robot.toml"], {
      ...this.options,
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  /** Asks the server directly, to see what the page has really done. */
  async get<T>(route: string): Promise<T> {
    const response = await fetch(`${this.origin}/api/${route}`);
    if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
    return response.status === 204 ? (null as T) : response.json();
  }

  state = () => this.get<State>("state");

  async robot(): Promise<Robot> {
    for (;;) {
      const { robot } = await this.state();
      if (robot) return robot;
    }
  }

  /** Gives a simulated robot a past, as `past.py` describes it. The pictures are from its camera. */
  async addPast() {
    const next = (last?: CameraFrame | null) => this.get<CameraFrame | null>(`camera?after=${last?.number ?? 0}`);
    let frame = await next();
    while (!frame?.eggs.length) frame = await next(frame);
    execFileSync("python3", [path.join(SUPPORT, "past.py"), this.folder], { input: JSON.stringify(frame) });
  }
}
