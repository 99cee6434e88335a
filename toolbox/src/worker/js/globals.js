// The global names. Most are getters that load their file on first use, so a call loads only what it uses.

import { Response } from "./fetch.js";
import { Headers } from "./headers.js";
import { group, writeBigIntsAsDigits } from "./host.js";

/** @type {[keyof import("./host.js").Groups, ...string[]][]} */
const LAZY = [
  ["blob", "Blob", "File"],
  ["clone", "structuredClone"],
  ["console", "console"],
  ["crypto", "crypto", "CryptoKey"],
  ["encoding", "TextEncoder", "TextDecoder", "TextEncoderStream", "TextDecoderStream"],
  ["events", "Event", "CustomEvent", "EventTarget", "AbortController", "AbortSignal"],
  ["form", "FormData"],
  ["request", "fetch", "Request"],
  ["streams", "ReadableStream", "WritableStream", "TransformStream"],
  ["streams", "CountQueuingStrategy", "ByteLengthQueuingStrategy"],
  ["timers", "setTimeout", "clearTimeout", "setInterval", "clearInterval"],
  ["url", "URL", "URLSearchParams"],
];

export function defineGlobals() {
  Object.assign(globalThis, { self: globalThis, Headers, Response });
  for (const names of LAZY) {
    for (let at = 1; at < names.length; at++) defineLazily(names[0], names[at]);
  }
  writeBigIntsAsDigits();
  // Stack traces must be deep enough to reach the tool's own frame from inside an SDK.
  /** @type {any} */ (Error).stackTraceLimit = 30;
}

/** @param {keyof import("./host.js").Groups} file @param {string} name */
function defineLazily(file, name) {
  const set = (/** @type {unknown} */ value) => {
    Reflect.defineProperty(globalThis, name, { value, configurable: true, writable: true });
    return value;
  };
  const get = () => set(Reflect.get(group(file), name));
  Object.defineProperty(globalThis, name, { configurable: true, get, set });
}
