// One HTTP request, with a time limit and a share of the browser's connections.

import { Semaphore } from "./semaphore";

/** A browser opens six connections to a host. These lanes take five at most, so Stop always finds one. */
const LANES = {
  state: new Semaphore(1),
  camera: new Semaphore(1),
  shared: new Semaphore(3),
  stop: new Semaphore(Infinity),
};
const DEFAULT_TIMEOUT_MS = 15_000;

export interface RequestOptions {
  body?: unknown;
  lane?: keyof typeof LANES;
  /** It includes the wait for a connection. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** The server has not answered, so nobody knows whether the request took effect. */
export class NoAnswer extends Error {
  constructor() {
    super("The robot did not answer. Check that it is switched on, and that you are on its network.");
  }
}

/** Gives the answer's JSON, a `Blob` for a picture, or `null` for no content. A refusal throws the server's sentence. */
export async function request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
  const { status, ok, content } = await exchange(method, path, options).catch(() => {
    throw new NoAnswer();
  });
  // The server gives its pairing page to a device that is no longer paired.
  if (status === 401) location.reload();
  if (!ok) throw new Error(content?.error ?? content?.words ?? `The robot answered with error ${status}.`);
  return content;
}

async function exchange(method: string, path: string, options: RequestOptions) {
  const { body, lane = "shared", timeoutMs = DEFAULT_TIMEOUT_MS, signal } = options;
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener("abort", abort);
  const json =
    body === undefined ? {} : { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    return await LANES[lane].run(async () => {
      const response = await fetch(`/api/${path}`, { method, signal: controller.signal, ...json });
      return { status: response.status, ok: response.ok, content: await readContent(response) };
    });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

function readContent(response: Response) {
  const type = response.headers.get("Content-Type") ?? "";
  if (type.startsWith("application/json")) return response.json();
  return type.startsWith("image/") ? response.blob() : null;
}
