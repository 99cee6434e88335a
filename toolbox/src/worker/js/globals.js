// The global names. Most are getters that load their file on first use, so a call loads only what it uses.

import { Response } from "./fetch.js";
import { Headers } from "./headers.js";
import { group, keepLongNumbersInJson, native } from "./host.js";

/** @type {[keyof import("./host.js").Groups, ...string[]][]} */
const LAZY = [
  ["blob", "Blob", "File"],
  ["clone", "structuredClone"],
  ["console", "console"],
  ["crypto", "crypto", "CryptoKey"],
  ["encoding", "TextEncoder", "TextDecoder", "TextEncoderStream", "TextDecoderStream"],
  ["events", "Event", "CustomEvent", "EventTarget", "AbortController", "AbortSignal"],
  ["form", "FormData"],
  ["intl", "Intl"],
  ["request", "fetch", "Request"],
  ["streams", "ReadableStream", "WritableStream", "TransformStream"],
  ["streams", "CountQueuingStrategy", "ByteLengthQueuingStrategy"],
  ["timers", "setTimeout", "clearTimeout", "setInterval", "clearInterval"],
  ["url", "URL", "URLSearchParams"],
];

/** The engine's own versions of these ignore their locale and options. @type {[object, string, string][]} */
const LOCALISED = [
  [Date.prototype, "toLocaleString", "dateAndTime"],
  [Date.prototype, "toLocaleDateString", "date"],
  [Date.prototype, "toLocaleTimeString", "time"],
  [Number.prototype, "toLocaleString", "number"],
  [BigInt.prototype, "toLocaleString", "number"],
  [Array.prototype, "toLocaleString", "list"],
  [String.prototype, "localeCompare", "compare"],
  [String.prototype, "toLocaleLowerCase", "lowerCase"],
  [String.prototype, "toLocaleUpperCase", "upperCase"],
];

export function defineGlobals() {
  for (const [prototype, method, name] of LOCALISED) {
    /** @this {unknown} @param {unknown[]} values */
    const value = function (...values) {
      return Reflect.get(group("intl"), name)(this, ...values);
    };
    Object.defineProperty(prototype, method, { value, configurable: true, writable: true });
  }
  Object.assign(globalThis, { self: globalThis, Headers, Response });
  for (const names of LAZY) {
    for (let at = 1; at < names.length; at++) defineLazily(names[0], names[at]);
  }
  keepLongNumbersInJson();
  Math.random = random;
  // Stack traces must be deep enough to reach the tool's own frame from inside an SDK.
  /** @type {any} */ (Error).stackTraceLimit = 30;
}

let randomWords = new Uint32Array(0);
let randomWordsLeft = 0;

/** The engine's own generator is rewound with the heap, so it would give every call the same numbers. */
function random() {
  if (randomWordsLeft === 0) {
    randomWords = new Uint32Array(native.random(1024).buffer);
    randomWordsLeft = 256;
  }
  randomWordsLeft -= 2;
  return (randomWords[randomWordsLeft] * 2 ** 21 + (randomWords[randomWordsLeft + 1] >>> 11)) / 2 ** 53;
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
