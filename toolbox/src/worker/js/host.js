// What every other file imports: the functions that Rust provides, lazy loading, and JSON.

/**
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 *
 * @typedef {object} Native
 * @property {(name: string) => any} load Evaluates one of these files.
 * @property {(id: number, write: boolean, head: string, body: Bytes) => void} request Sends a fetch to the parent.
 * @property {number} maxInFlight
 * @property {(text: string) => Bytes} encode As UTF-8. The text must be well formed.
 * @property {(bytes: Bytes, label: string) => string} decode By its BOM, else by the label, else as UTF-8.
 * @property {(label: string, fatal: boolean, keepBom: boolean) => Decoder} decoder
 * @property {(label: string) => string | undefined} encodingName
 * @property {(bytes: Bytes, label: string) => string | undefined} decodeExactly Gives nothing for bad bytes.
 * @property {(json: string) => boolean} hasLongNumber
 * @property {(number: string) => boolean} isRounded Whether a double would change its value.
 * @property {(zone: string, seconds: number) => string[] | undefined} zoneAt Its name, offset in seconds and abbreviation.
 * @property {(input: string, base: string | undefined) => string[] | undefined} parseUrl
 * @property {(href: string, part: string, value: string) => string[] | undefined} editUrl
 * @property {(status: number) => string} statusText
 * @property {(length: number) => Bytes} random
 * @property {(hash: string, data: Bytes, hmacKey: Bytes | undefined) => Bytes} digest
 *
 * @typedef {(bytes: Bytes, last: boolean) => string | undefined} Decoder Gives nothing for bad bytes when fatal.
 *
 * @typedef {object} Groups The files loaded on first use. Importing one as well would evaluate it twice.
 * @property {typeof import("./blob.js")} blob
 * @property {typeof import("./clone.js")} clone
 * @property {typeof import("./console.js")} console
 * @property {typeof import("./crypto.js")} crypto
 * @property {typeof import("./data-url.js")} data-url
 * @property {typeof import("./encoding.js")} encoding
 * @property {typeof import("./errors.js")} errors
 * @property {typeof import("./events.js")} events
 * @property {typeof import("./files.js")} files
 * @property {typeof import("./form.js")} form
 * @property {typeof import("./intl.js")} intl
 * @property {typeof import("./request.js")} request
 * @property {typeof import("./streams.js")} streams
 * @property {typeof import("./timers.js")} timers
 * @property {typeof import("./url.js")} url
 */

/** @type {Native} */
export let native;

/** Ends the call with an error that nothing caught. @type {(error: unknown) => void} */
export let uncaught;

/** @type {Partial<Groups>} */
export const loaded = Object.create(null);

// These are saved before the tool runs, since it may replace them.
const { parse, stringify, rawJSON, isRawJSON } = /** @type {any} */ (JSON);
export const now = performance.now.bind(performance);

/** How much of an error, a body or a log the server gets. It masks that before it cuts it: see `sandbox/quote.rs`. */
export const QUOTE_LENGTH = 12000;

/** How many of the tool's timeouts have fired. One that fires while a write is unanswered may end the wait for it. */
export const timeouts = { fired: 0 };

/** The latest UUIDs that the tool has made. A retry often differs from its write by one of these alone. @type {string[]} */
export const freshIds = [];

/** @param {Native} functions @param {typeof uncaught} fail */
export function connect(functions, fail) {
  native = functions;
  uncaught = fail;
}

/** @template {keyof Groups} Name @param {Name} name @returns {Groups[Name]} */
export function group(name) {
  return (loaded[name] ??= native.load(name));
}

/** A string with no lone surrogate. @param {unknown} value */
export function wellFormed(value) {
  return `${value}`.toWellFormed();
}

/** @param {unknown} value */
export function utf8(value) {
  return native.encode(wellFormed(value));
}

/** A view of a buffer's or a view's bytes, or nothing for any other value. @param {any} value */
export function viewOf(value) {
  if (ArrayBuffer.isView(value)) {
    return new Uint8Array(/** @type {ArrayBuffer} */ (value.buffer), value.byteOffset, value.byteLength);
  }
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

/** @param {unknown} value */
export function bytesOf(value) {
  const bytes = viewOf(value);
  if (!bytes) throw new TypeError("Expected an ArrayBuffer, a typed array or a DataView");
  return bytes;
}

/** @param {Bytes[]} chunks */
export function concat(chunks) {
  const whole = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let at = 0;
  for (const chunk of chunks) {
    whole.set(chunk, at);
    at += chunk.length;
  }
  return whole;
}

/** A decimal with more digits than a double holds. It computes as the nearest double, and is written with all of them. */
export class LongDecimal extends Number {
  #digits;

  /** @param {string} digits */
  constructor(digits) {
    super(digits);
    this.#digits = digits;
  }

  /** @param {number} [radix] */
  toString(radix) {
    return radix === undefined ? this.#digits : super.toString(radix);
  }

  toJSON() {
    return rawJSON(this.#digits);
  }
}

/** Parses JSON without rounding: a long number becomes a BigInt or a `LongDecimal`. @param {string} text @returns {any} */
export function fromJson(text) {
  return native.hasLongNumber(text) ? parse(text, keepValue) : parse(text);
}

/** Parses JSON that is only to be written again. @param {string} text @returns {unknown} */
export function fromJsonVerbatim(text) {
  return native.hasLongNumber(text) ? parse(text, keepSource) : parse(text);
}

/** @param {string} _key @param {unknown} value @param {{source: string}} context */
function keepValue(_key, value, { source }) {
  if (typeof value !== "number") return value;
  if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
  // Many servers print a double with 17 digits, as in 0.10000000000000001. That is the double itself.
  return native.isRounded(source) && source !== value.toPrecision(17) ? new LongDecimal(source) : value;
}

/** @param {string} _key @param {unknown} value @param {{source: string}} context */
function keepSource(_key, value, { source }) {
  return typeof value === "number" ? rawJSON(source) : value;
}

/**
 * JSON that any parser takes: half a surrogate pair, as `slice` leaves, becomes U+FFFD.
 * @param {unknown} value @param {(key: string, item: any) => unknown} [replacer]
 */
export function toJson(value, replacer) {
  /** @type {string} */
  const text = stringify(value, replacer) ?? "null";
  if (!text.includes("\\ud")) return text;
  return text.replace(/\\\\|\\ud[89a-f]../g, (escape) => (escape.length === 2 ? escape : "\ufffd"));
}

/** Makes `JSON.parse` keep long numbers, and `JSON.stringify` write a BigInt as its digits. A replacer sees the BigInt. */
export function keepLongNumbersInJson() {
  // A reviver is given each number's source, so code that has one decides for itself.
  JSON.parse = (text, reviver) => (typeof reviver === "function" ? parse(text, reviver) : fromJson(`${text}`));
  const digits = (/** @type {bigint} */ value) => rawJSON(`${value}`);
  Object.defineProperty(BigInt.prototype, "toJSON", {
    configurable: true,
    writable: true,
    value() {
      return digits(this);
    },
  });
  JSON.stringify = (/** @type {any} */ value, /** @type {any} */ replacer, /** @type {any} */ space) => {
    if (typeof replacer !== "function") return stringify(value, replacer, space);
    /** @this {any} @param {string} key @param {unknown} item */
    function replace(key, item) {
      const replaced = replacer.call(this, key, isRawJSON(item) && typeof this[key] === "bigint" ? this[key] : item);
      return typeof replaced === "bigint" ? digits(replaced) : replaced;
    }
    return stringify(value, replace, space);
  };
}
