// The HTTP interface, with one function for each route.

import { request, type RequestOptions } from "./request";
import type * as json from "./types";

export { NoAnswer } from "./request";
export type * from "./types";

/** For a request that restarts the controller, or that runs a program. */
const SLOW = { timeoutMs: 90_000 };
/** An older state or frame is of no use. */
const LIVE_TIMEOUT_MS = 2000;
const DRIVE_TIMEOUT_MS = 1000;

const get = <T>(path: string, options?: RequestOptions) => request<T>("GET", path, options);
const post = <T = null>(path: string, options?: RequestOptions) => request<T>("POST", path, options);
const put = <T = null>(path: string, body: unknown, options?: RequestOptions) =>
  request<T>("PUT", path, { ...options, body });
const remove = (path: string) => request<null>("DELETE", path);
const query = (name: string, value?: number) => (value === undefined ? "" : `?${name}=${value}`);

export const api = {
  state: (signal: AbortSignal) => get<json.State>("state", { lane: "state", timeoutMs: LIVE_TIMEOUT_MS, signal }),
  /** Waits a second for a newer frame, and gives `null` if none comes. */
  camera: (after: number | undefined, signal: AbortSignal) =>
    get<json.CameraFrame | null>(`camera${query("after", after)}`, {
      lane: "camera",
      timeoutMs: LIVE_TIMEOUT_MS,
      signal,
    }),
  stop: () => post<json.Receipt>("orders/stop", { lane: "stop" }),
  order: (order: json.Order, stamp: number) => post<json.Receipt>(`orders/${order}?stamp=${stamp}`),
  drive: (velocity: json.Velocity, stamp: number) =>
    post<{ in_time: boolean; stamp: number }>("drive", { body: { ...velocity, stamp }, timeoutMs: DRIVE_TIMEOUT_MS }),

  pen: () => get<json.Pen | null>("pen"),
  setKeepOut: (zones: json.Polygon[]) => put("pen/keep-out", zones, SLOW),
  map: (signal: AbortSignal) => get<{ grid: json.Grid | null; path: json.Point[] }>("map", { signal }),

  missions: (before?: number) =>
    get<{ missions: json.Mission[]; has_more: boolean }>(`history${query("before", before)}`),
  mission: (id: number) => get<json.Mission & { path: json.Point[] }>(`history/${id}`),
  eggPhoto: (mission: number, egg: number) => get<Blob>(`history/${mission}/eggs/${egg}`),
  days: (count: number) => get<json.DayTotal[]>(`history/days?days=${count}`),
  places: (days: number) => get<json.Egg[]>(`history/places?days=${days}`),

  schedules: () => get<json.Schedules>("schedules"),
  setSchedules: (schedules: json.Schedules) => put("schedules", schedules),
  setClock: (time: Date) => put("clock", { time }),
  /** `off_robot` is `null` for a robot that senses its charger. */
  charging: () => get<{ off_robot: boolean | null }>("charging"),
  setCharging: (offRobot: boolean) => put("charging", { off_robot: offRobot }, SLOW),

  mqtt: (signal?: AbortSignal) => get<json.Mqtt>("mqtt", { signal }),
  setMqtt: (settings: json.MqttSettings | null) => put("mqtt", settings),
  webhook: () => get<json.Webhook>("webhook"),
  setWebhook: (settings: json.WebhookSettings | null) => put("webhook", settings),
  testWebhook: () => post("webhook/test"),

  setupSteps: async (): Promise<json.SetupStep[]> => {
    const steps = await get<(json.RobotTask & Pick<json.SetupStep, "done">)[]>("setup");
    return steps.map(({ done, ...task }) => ({ task, done }));
  },
  startRobotTask: (task: json.RobotTask) => post<json.Task>("setup", { body: task }),
  doctor: (signal: AbortSignal) => post<json.Finding[]>("doctor", { ...SLOW, signal }),

  task: (signal: AbortSignal) => get<json.Task | null>("task", { signal }),
  cancelTask: () => remove("task"),
  answer: (questionNumber: number, text: string) =>
    post("task/answer", { body: { question_number: questionNumber, text } }),

  teaching: () => get<json.Teaching>("teach"),
  startModelTask: (kind: json.ModelTaskKind) => post<json.Task>("teach", { body: { kind } }),
  framePicture: (frame: number) => get<Blob>(`teach/frames/${frame}`),
  deleteFrame: (frame: number) => remove(`teach/frames/${frame}`),
  mark: (frame: number, object: number, mark: json.Mark | null) =>
    put<json.UnsureFrame>(`teach/frames/${frame}/objects/${object}`, mark),

  devices: () => get<json.Devices>("devices"),
  invite: () => post<json.Invitation>("devices"),
  revoke: (device: number) => remove(`devices/${device}`),
  pair: (code: string, name: string) => post("pair", { body: { code, name } }),
};

/** Files that the browser opens by itself. */
export const links = {
  csv: "/api/history.csv",
  report: "/api/teach/report",
  printout: (name: "board" | "card" | `marker-${number}`) => `/api/print/${name}.svg`,
};
