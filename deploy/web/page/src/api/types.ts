// The JSON of the HTTP interface. Lengths are metres in the pen's frame, where y is up, unless they are called pixels.

export type Point = [x: number, y: number];
export type Polygon = Point[];
/** As in RFC 3339. */
export type Timestamp = string;

export type Order = "start" | "pause" | "home" | "drive" | "release" | "emptied" | "placed";
export type StateName =
  "idle" | "searching" | "approaching" | "grasping" | "returning" | "driving" | "done" | "paused" | "stopped" | "fault";
export type Sight = "clear" | "lost" | "damaged" | "dark" | "covered" | "frozen" | "standby";
export type Fate =
  | "waiting"
  | "collected"
  | "unconfirmed"
  | "unreachable"
  | "not_grasped"
  | "not_seen_again"
  | "basket_full"
  | "battery_low"
  | "sent_home"
  | "interrupted";
export type Outcome =
  | "under_way"
  | "searched"
  | "basket_full"
  | "battery_low"
  | "sent_home"
  | "gave_up"
  | "failed"
  | "interrupted"
  | "skipped";

export interface State {
  simulated: boolean;
  summary: { headline: string; detail: string; needs_help: boolean };
  /** `null` while the controller is silent. */
  robot: Robot | null;
  /** `null` while perception is silent. */
  sight: Sight | null;
  eggs_today: number | null;
  next_run: { name: string; time: Timestamp } | null;
  /** `null` while the robot's clock cannot be trusted. */
  time: Timestamp | null;
  time_zone: string | null;
  /** The task that runs, or else the last one, without its log. */
  task: Task | null;
  /** The server's time. An order gives it back, so that it is refused if it was held up on its way. */
  stamp: number;
}

export interface Robot {
  state: StateName;
  has_pen: boolean;
  at_home: boolean;
  battery: {
    level: "enough" | "low" | "empty";
    percent: number | null;
    volts: number | null;
    charger: "plugged_in" | "unplugged" | "unknown";
  };
  basket: { used: number; pockets: number };
  mission: { purpose: "collect" | "explore" | "move"; outcome: Outcome | "none"; seconds: number };
  position: Point;
  /** In radians, to the left of the x axis. */
  heading: number;
  plan: Point[];
  eggs: Egg[];
}

export interface Egg {
  position: Point;
  fate: Fate;
}

export interface Receipt {
  obeyed: boolean;
  words: string;
}

/** Shares of the top speeds. A positive turn is to the left. */
export interface Velocity {
  forward: number;
  turn: number;
}

/** Cells row by row: each value, with how often it comes. */
export interface Raster {
  width: number;
  height: number;
  runs: [value: number, count: number][];
}

export interface Sighting {
  /** In pixels. */
  bbox: [x: number, y: number, width: number, height: number];
  score: number;
}

export interface CameraFrame {
  number: number;
  sight: Sight;
  /** In Base64. */
  jpeg: string | null;
  width: number;
  height: number;
  eggs: Sighting[];
  hens: Sighting[];
  /** 1 on clear floor. */
  floor: Raster | null;
}

export interface Pen {
  outline: Polygon;
  keep_out: Polygon[];
  home: { position: Point; heading: number };
  markers: { id: number; position: Point }[];
}

/** A cell is -1 if it is unknown, and otherwise from 0 for floor to 100 for an obstacle. */
export interface Grid extends Raster {
  origin: Point;
  resolution: number;
}

export interface Mission {
  id: number;
  started: Timestamp | null;
  seconds: number;
  schedule: string | null;
  outcome: Outcome;
  reason: string;
  eggs: (Egg & { has_photo: boolean })[];
}

export interface DayTotal {
  /** Such as 2027-03-14. */
  date: string;
  collected: number;
  unconfirmed: number;
}

export type Weekday = "mon" | "tue" | "wed" | "thu" | "fri" | "sat" | "sun";

export interface Schedule {
  name: string;
  /** Such as 06:30:00. */
  time: string;
  days: Weekday[];
  enabled: boolean;
}

export interface Schedules {
  time_zone: string | null;
  schedules: Schedule[];
}

export interface MqttSettings {
  host: string;
  port: number;
  tls: boolean;
  authority: string;
  allow_unencrypted: boolean;
  username: string;
  password: string;
  robot_name: string;
  accept_orders: boolean;
}

export interface Mqtt {
  settings: MqttSettings | null;
  has_password: boolean;
  connected: boolean;
  error: string | null;
}

export interface WebhookSettings {
  url: string;
  token: string;
  allow_unencrypted: boolean;
}

export interface Webhook {
  settings: WebhookSettings | null;
  has_token: boolean;
  error: string | null;
}

export type RobotTask =
  | { kind: "button" | "servos" | "arm" | "grip" | "map" }
  | { kind: "lens"; fisheye: boolean }
  | { kind: "mount"; forward_m: number };
export type ModelTaskKind = "finetune" | "use_model" | "roll_back" | "install_libtorch";
export type TaskKind = RobotTask["kind"] | ModelTaskKind;

export interface SetupStep {
  task: RobotTask;
  /** `null` if that cannot be told. */
  done: boolean | null;
}

export interface Question {
  question: string;
  expects: "enter" | "yes_or_no" | "number";
}

export interface Task {
  id: number;
  kind: TaskKind;
  state: "running" | "done" | "failed" | "cancelled";
  log: string[];
  question: Question | null;
  question_number: number;
  /** From 0 to 1. */
  progress: number | null;
  error: string | null;
}

export interface Finding {
  check: string;
  status: "ok" | "warning" | "fault";
  found: string;
  remedy: string | null;
}

export type Mark = "egg" | "hen" | "neither";

export interface OutlinedObject {
  /** In pixels. */
  outline: Polygon;
  guess: Mark;
  score: number;
  unsure: boolean;
  mark: Mark | null;
}

export interface UnsureFrame {
  id: number;
  taken: Timestamp | null;
  width: number;
  height: number;
  objects: OutlinedObject[];
}

export interface Score {
  class: string;
  metric: string;
  measured_on: string;
  photos: number;
  before: number | null;
  after: number | null;
  worse: boolean;
}

export interface TrainingResult {
  scores: Score[];
  verdict: string;
  worse: boolean;
  in_use: boolean;
}

export interface Teaching {
  frames: UnsureFrame[];
  model: { name: string; can_roll_back: boolean };
  result: TrainingResult | null;
}

export interface Devices {
  /** Whether the page is open to the network. */
  open: boolean;
  devices: { id: number; name: string; paired: Timestamp | null }[];
  this_device: number | null;
}

export interface Invitation {
  code: string;
  links: string[];
  fingerprint: string;
  minutes: number;
  qr_svg: string;
}
