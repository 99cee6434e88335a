// `Response`, `ctx.fetch`, and the requests in flight. Where a request may go is the parent's to decide.

import { Body, Content, contentOf, isWhole, replacedBytes } from "./body.js";
import { Headers, listOf, receivedHeaders, TOKEN } from "./headers.js";
import { freshIds, native, now, timeouts, toJson, wellFormed } from "./host.js";
import { Pieces, split } from "./pieces.js";

/** @import { Bytes } from "./host.js" */
/** @typedef {{id?: number, status: number, headers: [string, string][], url: string, redirected?: boolean, file?: [string, number]}} Reply */
/** @typedef {{resolve: (response: Response) => void, reject: (error: unknown) => void}} Waiter */

/**
 * @typedef {object} Outgoing
 * @property {object} target
 * @property {string} method
 * @property {Headers} headers
 * @property {Content | null} content
 * @property {AbortSignal | null | undefined} signal
 * @property {string} redirect
 */

const REDIRECTS = [301, 302, 303, 307, 308];

/** @type {(reply: Reply, body: Bytes) => Response} */
export let received;

export class Response extends Body {
  #status;
  #statusText;
  #url = "";
  #type = "default";
  #redirected = false;
  /** The fetch that it answers, or 0. */
  #id = 0;

  static {
    received = ({ id = 0, status, headers, url, redirected = false, file }, body) => {
      const content = hasNoBody(status) ? null : new Content(file ? Pieces.ofFile(...file) : body);
      const response = Response.#made(content, receivedHeaders(headers), status, url, "basic");
      response.#redirected = redirected;
      response.#id = id;
      return response;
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
    if (!REDIRECTS.includes(status)) throw new RangeError(`${status} is not a redirect's status`);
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
    return this.#redirected;
  }

  clone() {
    const content = contentOf(this)?.clone();
    const copy = Response.#made(content, new Headers(this.headers), this.#status, this.#url, this.#type);
    copy.#statusText = this.#statusText;
    copy.#redirected = this.#redirected;
    copy.#id = this.#id;
    return copy;
  }

  /** A tool that cannot parse a reply may take its write for failed. */
  json() {
    return super.json().catch((error) => {
      markAbandoned(this.#id);
      throw error;
    });
  }

  get [Symbol.toStringTag]() {
    return "Response";
  }
}

/** `ctx.fetch`. A `Request` counts as its URL, to be refused as one. @param {any} path @param {any} [init] */
export function contextFetch(path, init) {
  return send(init?.method, () => {
    if (path == null) throw new TypeError(`ctx.fetch needs a path, and was given ${path}`);
    const method = checkMethod(init?.method, init?.body);
    const headers = new Headers(init?.headers);
    const host = init?.host == null ? null : `${init.host}`;
    const target = { relative: { host, path: `${path.url ?? path}` } };
    const content = Content.from(init?.body, headers);
    return { target, method, headers, content, signal: init?.signal, redirect: checkOptions(init) ?? "follow" };
  });
}

/** The module's writes: how many have not ended, when the last one did, and the error of the first that never left. */
export const writes = { open: 0, lastEnded: 0, lost: /** @type {{error: unknown} | undefined} */ (undefined) };

let openReads = 0;

export function hasOpenReads() {
  return openReads > 0;
}

/** The latest refused fetches. @type {{id: number, error: Error, message: string}[]} */
export const refusals = [];

/** Sent and not yet answered. @type {Map<number, Waiter>} */
const inFlight = new Map();

/** Waiting for room. @type {Map<number, Waiter & {leave: () => void}>} */
const queued = new Map();

/**
 * The unanswered fetches, each with the number of timeouts that had fired when it was made. A GET counts too, since a
 * rule may make it a write.
 * @type {Map<number, number>}
 */
const awaited = new Map();

/** The latest fetches whose reply the tool may have missed. @type {number[]} */
const abandoned = [];

let lastId = 0;
let answersSeen = 0;

export function isWaiting() {
  return inFlight.size > 0;
}

/** Takes the parent's answer to a fetch. @param {string} head @param {Bytes} body */
export function receive(head, body) {
  const { reply, fetchRefused: refusal } = parse(head);
  const { id } = reply ?? refusal;
  const waiter = inFlight.get(id);
  answersSeen++;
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
 * Sends a request, and keeps count of it so that the call's result can wait for it.
 * @param {unknown} method @param {() => Outgoing} prepare Throws if the module's arguments are wrong.
 * @returns {Promise<Response>}
 */
export async function send(method, prepare) {
  const write = method != null && !/^(GET|HEAD)$/i.test(`${method}`);
  const id = ++lastId;
  let hasLeft = false;
  if (write) writes.open++;
  else openReads++;
  try {
    const request = prepare();
    const response = await exchange(id, write, request, () => (hasLeft = true));
    if (request.redirect === "error" && REDIRECTS.includes(response.status)) {
      throw new TypeError(`The vendor answered ${response.status}, and the request has redirect: "error"`);
    }
    return response;
  } catch (error) {
    // The parent judges each write that it was handed.
    if (write && !hasLeft) writes.lost ??= { error };
    throw error;
  } finally {
    if (write) Object.assign(writes, { open: writes.open - 1, lastEnded: now() });
    else openReads--;
  }
}

/**
 * Has the parent read or store a file. That takes its turn among the fetches, and counts as a read.
 * @param {object} action @param {Bytes} [body] @returns {Promise<Response>}
 */
export function askParent(action, body = new Uint8Array(0)) {
  const id = ++lastId;
  const { promise, resolve, reject } = Promise.withResolvers();
  openReads++;
  queued.set(id, { leave: () => native.request(id, false, toJson({ file: { id, action } }), body), resolve, reject });
  sendQueued();
  return promise.finally(() => openReads--);
}

/**
 * An abort ends the wait, but a request that has left runs on, so that a write is never cut off.
 * @param {number} id @param {boolean} write @param {Outgoing} request @param {() => void} onLeave
 * @returns {Promise<Response>}
 */
async function exchange(id, write, { target, method, headers, content, signal, redirect }, onLeave) {
  const manualRedirect = redirect !== "follow";
  const request = { id, method, target, headers: listOf(headers), manualRedirect, answersSeen };
  const history = { abandoned: [...abandonedFetches()], freshIds: [...freshIds] };
  const { promise, resolve, reject } = Promise.withResolvers();
  const abort = () => {
    queued.delete(id);
    abandon(id);
    reject(signal?.reason);
  };
  if (signal?.aborted) throw signal.reason;
  signal?.addEventListener("abort", abort);
  awaited.set(id, timeouts.fired);
  try {
    const taken = content?.take() ?? new Uint8Array(0);
    const { bytes: body, files } = split(isWhole(taken) ? taken : await Promise.race([taken, promise]));
    const head = toJson({ request: { ...request, ...history, files } });
    if (replacedBytes && hasReplacementCharacter(body)) {
      throw new TypeError("The body has U+FFFD in place of a reply's bytes that were not valid text. Use res.bytes()");
    }
    const leave = () => {
      onLeave();
      native.request(id, write, head, body);
    };
    queued.set(id, { leave, resolve, reject });
    sendQueued();
    return await promise;
  } finally {
    signal?.removeEventListener("abort", abort);
    if (awaited.get(id) !== timeouts.fired) abandon(id);
    awaited.delete(id);
  }
}

/** @param {number} id */
function abandon(id) {
  if (awaited.delete(id)) markAbandoned(id);
}

/** @param {number} id */
function markAbandoned(id) {
  if (abandoned.push(id) > 256) abandoned.shift();
}

/** The parent needs these to tell a retry from an equal write that is meant. */
function abandonedFetches() {
  for (const [id, fired] of awaited) if (fired !== timeouts.fired) abandon(id);
  return abandoned;
}

function sendQueued() {
  for (const [id, { leave, resolve, reject }] of queued) {
    if (inFlight.size >= native.maxInFlight) return;
    queued.delete(id);
    inFlight.set(id, { resolve, reject });
    leave();
  }
}

/** @param {Bytes} bytes */
function hasReplacementCharacter(bytes) {
  for (let at = bytes.indexOf(0xef); at >= 0; at = bytes.indexOf(0xef, at + 1)) {
    if (bytes[at + 1] === 0xbf && bytes[at + 2] === 0xbd) return true;
  }
  return false;
}

/** Refuses the options that Graft cannot honour, and gives `redirect`. @param {any} init @returns {string | undefined} */
export function checkOptions(init) {
  if (init?.integrity) throw new TypeError("The sandbox does not check `integrity`. Use crypto.subtle.digest");
  if (init?.cache === "only-if-cached") throw new TypeError("The sandbox has no cache");
  const redirect = init?.redirect ?? undefined;
  if (redirect === undefined || ["follow", "manual", "error"].includes(redirect)) return redirect;
  throw new TypeError(`redirect is "follow", "manual" or "error", not "${redirect}"`);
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
