// Runs one call of a tool. The event loop in `engine.rs` calls these exports.

import { contentOf, replacedBytes } from "./body.js";
import { contextFetch, hasOpenReads, isWaiting, Response, writes } from "./fetch.js";
import { defineGlobals } from "./globals.js";
import { connect, fromJson, group, loaded, now, toJson, utf8 } from "./host.js";
import { holdsOpaqueValue, quoteBody, resultOfBody, resultOfValue } from "./result.js";

export { receive } from "./fetch.js";

/** @typedef {{json: string, at: number, lostValue: boolean}} Returned */

/** The frame that ends the call. @type {{head: string, body: string} | undefined} */
let ending;

/** The result, which is held back while work that the module did not await goes on. @type {Returned | undefined} */
let returned;

let mayWrite = false;

/** Shortly before the deadline, so that waiting for dropped work cannot turn a result into a timeout. */
let graceEnds = 0;

/** How long reads and timers get to reach another write, after the module's return or its last write. */
const GRACE_MILLISECONDS = 2000;

/** @param {import("./host.js").Native} functions */
export function install(functions) {
  connect(functions, fail);
  defineGlobals();
}

/** @param {string} head @param {string} input */
export async function start(head, input) {
  try {
    const { call } = fromJson(head);
    const { connection, proxyKey, files } = call;
    mayWrite = call.mayWrite;
    graceEnds = now() + call.seconds * 1000 - 500;
    const file = (/** @type {unknown} */ id) => group("files").inputFile(files.facts, id);
    const context = { fetch: contextFetch, file, proxyBase, proxyKey, connection };
    const { default: tool } = await import(/** @type {string} */ ("tool"));
    if (typeof tool !== "function") throw new TypeError("The default export is not a function");
    const value = fromJson(input);
    for (const path of /** @type {string[][]} */ (files.blobPlaces)) {
      const place = path.reduce((object, key) => object[key], value);
      place.text = file(place.fileId);
    }
    const result = await tool(value, context);
    if (result instanceof Response) await endWithResponse(result);
    else await keep(await resultOfValue(result));
  } catch (error) {
    fail(error);
  }
}

/** Runs a timer that is due. Gives the ending, or else the milliseconds to wait for a reply. */
export function idle() {
  if (ending) return ending;
  // Past the grace no timer runs, so that an interval which is always due cannot hold the result back.
  if (returned && writes.open === 0 && graceLeft(returned) <= 0) return finish(returned, Infinity);
  const wait = loaded.timers?.runNext() ?? Infinity;
  // A timer has run, and the jobs that it queued come first.
  if (wait === 0) return ending ?? 0;
  if (returned && (writes.open === 0 || writes.lost)) return finish(returned, wait);
  if (wait === Infinity && !isWaiting()) end({ neverSettles: {} });
  return ending ?? wait;
}

/** Ends the call with its result, unless a read or a timer may still lead to a write.
 * @param {Returned} result @param {number} wait Until the next timer. */
function finish(result, wait) {
  const grace = graceLeft(result);
  if (writes.lost) fail(writes.lost.error);
  else if (grace > 0 && (hasOpenReads() || loaded.timers?.hasTimeoutWithin(grace))) return Math.min(wait, grace);
  else {
    const dropped = { droppedReads: mayWrite && hasOpenReads(), droppedTimeout: mayWrite && loaded.timers?.hasTimeout() === true };
    end({ returned: { replacedBytes, ...dropped, lostValue: result.lostValue } }, result.json);
  }
  return ending;
}

/** @param {{at: number}} result */
function graceLeft({ at }) {
  return mayWrite ? Math.min(Math.max(at, writes.lastEnded) + GRACE_MILLISECONDS, graceEnds) - now() : 0;
}

/** @param {unknown} result */
async function keep(result) {
  let json = toJson(result);
  if (loaded.blob && json.includes("{}")) json = await group("files").jsonWithFiles(result);
  returned = { json, at: now(), lostValue: json.includes("{}") && holdsOpaqueValue(result) };
}

/** @param {unknown} error */
export function fail(error) {
  end({ threw: group("errors").describe(error) });
}

/** @param {object} how */
function end(how, body = "") {
  ending ??= { head: toJson({ end: how }), body };
}

/** `sandbox/route.rs` reads the host back out of the name. @param {unknown} [host] */
function proxyBase(host) {
  return `https://${host == null ? "primary" : `host-${utf8(host).toHex()}`}.graft.invalid`;
}

/** @param {Response} response */
async function endWithResponse(response) {
  const type = response.headers.get("content-type") ?? "";
  if (response.ok) {
    const body = (await contentOf(response)?.take()) ?? new Uint8Array(0);
    await keep(await resultOfBody(body, type, () => group("files").nameOf(response)));
  } else {
    const body = response.bodyUsed ? "" : quoteBody(await response.bytes(), type);
    end({ badStatus: { status: response.status, body } });
  }
}
