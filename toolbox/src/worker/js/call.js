// Runs one call of a tool. The event loop in `engine.rs` calls these exports.

import { contextFetch, isWaiting, Response } from "./fetch.js";
import { defineGlobals } from "./globals.js";
import { connect, fromJson, group, loaded, native, toJson, utf8 } from "./host.js";

export { receive } from "./fetch.js";

/** The frame that ends the call. @type {{head: string, body: string} | undefined} */
let ending;

/** @param {import("./host.js").Native} functions */
export function install(functions) {
  connect(functions, fail);
  defineGlobals();
}

/** @param {string} head @param {string} input */
export async function start(head, input) {
  try {
    const { connection, proxyKey } = fromJson(head).call;
    const context = { fetch: contextFetch, proxyBase, proxyKey, connection };
    const { default: tool } = await import(/** @type {string} */ ("tool"));
    if (typeof tool !== "function") throw new TypeError("The default export is not a function");
    const result = await tool(fromJson(input), context);
    if (result instanceof Response) await endWithResponse(result);
    else end({ returned: {} }, toJson(result));
  } catch (error) {
    fail(error);
  }
}

/** Runs a timer that is due. Gives the ending, or else the milliseconds to wait for a reply. */
export function idle() {
  if (ending) return ending;
  const wait = loaded.timers?.runNext() ?? Infinity;
  if (wait === Infinity && !isWaiting()) end({ neverSettles: {} });
  return ending ?? wait;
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
  if (!response.ok) {
    const body = await response.text().catch(() => "");
    end({ badStatus: { status: response.status, body: body.slice(0, 4000) } });
    return;
  }
  const type = response.headers.get("content-type") ?? "";
  const bytes = await response.bytes();
  const isText = /^text\/|json|xml|charset=/i.test(type) && !/officedocument/i.test(type);
  const text = isText ? await new Response(bytes, response).text() : native.decoder("utf-8", true, false)(bytes, true);
  end({ returned: {} }, toJson(text === undefined ? { contentType: type, base64: bytes.toBase64() } : read(text, type)));
}

/** @param {string} text @param {string} type */
function read(text, type) {
  if (text === "") return null;
  try {
    // Plain text such as `1.10` is not a number, but many vendors label their JSON wrongly.
    return /json/i.test(type) || /^\s*[[{]/.test(text) ? fromJson(text) : text;
  } catch {
    return text;
  }
}
