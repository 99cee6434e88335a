// `Response`, `ctx.fetch`, and the requests in flight. Where a request may go is the parent's to decide.

import { Body, Content, contentOf } from "./body.js";
import { Headers, listOf, receivedHeaders, TOKEN } from "./headers.js";
import { native, toJson, wellFormed } from "./host.js";

/** @import { Bytes } from "./host.js" */
/** @typedef {{status: number, headers: [string, string][], url: string}} Reply */
/** @typedef {{resolve: (response: Response) => void, reject: (error: unknown) => void}} Waiter */

/** @type {(reply: Reply, body: Bytes) => Response} */
export let received;

export class Response extends Body {
  #status;
  #statusText;
  #url = "";
  #type = "default";

  static {
    received = ({ status, headers, url }, body) => {
      const content = hasNoBody(status) ? null : new Content(body);
      return Response.#made(content, receivedHeaders(headers), status, url, "basic");
    };
  }

  /** @param {unknown} [body] @param {any} [init] @param {Headers} [headers] Taken as they are. */
  constructor(body, init, headers) {
    super(body, headers instanceof Headers ? headers : new Headers(init?.headers));
    const status = Math.trunc(init?.status ?? 200);
    if (!(status >= 200 && status <= 599)) throw new RangeError("A status is from 200 to 599");
    if (body != null && hasNoBody(status)) throw new TypeError(`A response with status ${status} has no body`);
    this.#status = status;
    this.#statusText = `${init?.statusText ?? ""}`;
  }

  /** @param {unknown} body @param {Headers} headers @param {number} status @param {string} url @param {string} type */
  static #made(body, headers, status, url, type) {
    const response = new Response(body, undefined, headers);
    response.#status = status;
    response.#url = url;
    response.#type = type;
    return response;
  }

  /** @param {unknown} data @param {any} [init] */
  static json(data, init) {
    const text = JSON.stringify(data);
    if (text === undefined) throw new TypeError("The value cannot be written as JSON");
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.append("content-type", "application/json");
    return new Response(text, init, headers);
  }

  /** @param {unknown} url */
  static redirect(url, status = 302) {
    if (![301, 302, 303, 307, 308].includes(status)) throw new RangeError(`${status} is not a redirect's status`);
    return new Response(null, { status, headers: { location: parseUrl(url) } });
  }

  static error() {
    return Response.#made(null, new Headers(), 0, "", "error");
  }

  get status() {
    return this.#status;
  }

  get statusText() {
    return this.#statusText || (this.#type === "basic" ? native.statusText(this.#status) : "");
  }

  get ok() {
    return this.#status >= 200 && this.#status < 300;
  }

  get url() {
    return this.#url;
  }

  get type() {
    return this.#type;
  }

  get redirected() {
    return false;
  }

  clone() {
    const content = contentOf(this)?.clone();
    const copy = Response.#made(content, new Headers(this.headers), this.#status, this.#url, this.#type);
    copy.#statusText = this.#statusText;
    return copy;
  }

  get [Symbol.toStringTag]() {
    return "Response";
  }
}

/** `ctx.fetch`. A `Request` counts as its URL, to be refused as one. @param {any} path @param {any} [init] */
export async function contextFetch(path, init) {
  if (path == null) throw new TypeError(`ctx.fetch needs a path, and was given ${path}`);
  const method = checkMethod(init?.method, init?.body);
  const headers = new Headers(init?.headers);
  const host = init?.host == null ? null : `${init.host}`;
  const relative = { host, path: `${path.url ?? path}` };
  return send({ relative }, method, headers, Content.from(init?.body, headers), init?.signal);
}

/** The latest refused fetches. @type {{id: number, error: Error, message: string}[]} */
export const refusals = [];

/** Sent and not yet answered. @type {Map<number, Waiter>} */
const inFlight = new Map();

/** Waiting for room. @type {Map<number, Waiter & {head: string, body: Bytes}>} */
const queued = new Map();

let lastId = 0;

export function isWaiting() {
  return inFlight.size > 0;
}

/** Takes the parent's answer to a fetch. @param {string} head @param {Bytes} body */
export function receive(head, body) {
  const { reply, fetchRefused: refusal } = parse(head);
  const { id } = reply ?? refusal;
  const waiter = inFlight.get(id);
  inFlight.delete(id);
  sendQueued();
  if (reply) {
    waiter?.resolve(received(reply, body));
  } else {
    const error = Object.assign(new TypeError(refusal.message), { reason: refusal.reason });
    if (refusals.push({ id, error, message: refusal.message }) > 256) refusals.shift();
    waiter?.reject(error);
  }
}

const { parse } = JSON;

/**
 * An abort ends the wait, but a request that has left runs on, so that a write is never cut off.
 * @param {object} target @param {string} method @param {Headers} headers @param {Content | null} content
 * @param {AbortSignal | null | undefined} signal
 * @returns {Promise<Response>}
 */
export async function send(target, method, headers, content, signal) {
  const id = ++lastId;
  const head = toJson({ request: { id, method, target, headers: listOf(headers) } });
  const { promise, resolve, reject } = Promise.withResolvers();
  const abort = () => {
    queued.delete(id);
    reject(signal?.reason);
  };
  if (signal?.aborted) throw signal.reason;
  signal?.addEventListener("abort", abort);
  try {
    const taken = content?.take() ?? new Uint8Array(0);
    const body = taken instanceof Uint8Array ? taken : await Promise.race([taken, promise]);
    queued.set(id, { head, body, resolve, reject });
    sendQueued();
    return await promise;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}

function sendQueued() {
  for (const [id, { head, body, resolve, reject }] of queued) {
    if (inFlight.size >= native.maxInFlight) return;
    queued.delete(id);
    inFlight.set(id, { resolve, reject });
    native.request(id, head, body);
  }
}

/** @param {unknown} input */
export function parseUrl(input) {
  const href = native.parseUrl(wellFormed(input), undefined)?.[1];
  if (href === undefined) throw new TypeError(`Invalid URL: ${`${input}`.slice(0, 200)}`);
  return href;
}

/** @param {unknown} method @param {unknown} body */
export function checkMethod(method, body) {
  const name = method == null ? "GET" : `${method}`.toUpperCase();
  if (name !== "GET" && (!TOKEN.test(name) || ["CONNECT", "TRACE", "TRACK"].includes(name))) {
    throw new TypeError(`"${method}" is not a method that can be sent`);
  }
  if (body != null && (name === "GET" || name === "HEAD")) throw new TypeError(`A ${name} request cannot have a body`);
  return name;
}

/** @param {number} status */
function hasNoBody(status) {
  return status === 204 || status === 205 || status === 304;
}
