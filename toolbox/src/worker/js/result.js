// Turns what a module returned into the call's result. Bytes become text only when nothing is lost by that.

import { charsetOf } from "./body.js";
import { fromJsonVerbatim, group, loaded, native, QUOTE_LENGTH, viewOf } from "./host.js";
import { Pieces } from "./pieces.js";

/** @import { Bytes } from "./host.js" */

const TEXT_TYPE = /^\s*text\/|^[^;]*[/+.-](?:(?:nd)?jsonl?|xml|yaml|csv|javascript|sql|graphql|urlencoded)\b/i;
const OPAQUE = / (?:Response|Headers|Map|Set|Error|Promise|ArrayBuffer|FormData|URLSearchParams)]/;

/** A returned value as it is, unless it is bytes, of which JSON would keep nothing. @param {unknown} value */
export function resultOfValue(value) {
  const { blob } = loaded;
  if (blob && value instanceof blob.Blob) {
    return resultOfBody(blob.bytesIn(value), value.type, () => (value instanceof blob.File ? value.name : ""));
  }
  const bytes = value instanceof ArrayBuffer || value instanceof Uint8Array ? viewOf(value) : undefined;
  return bytes ? group("files").keep(bytes, "application/octet-stream") : value;
}

/** Whether a value holds one that JSON writes as `{}`, whatever is in it. It must have no cycle. @param {any} value @returns {boolean} */
export function holdsOpaqueValue(value) {
  if (typeof value !== "object" || value === null || typeof value.toJSON === "function") return false;
  const inner = Object.values(value);
  if (inner.length > 0) return inner.some(holdsOpaqueValue);
  return OPAQUE.test(Object.prototype.toString.call(value)) && value.size !== 0;
}

/**
 * The body's JSON, else its text, else the promise of a stored file.
 * @param {import("./pieces.js").Source} bytes @param {string} contentType @param {() => string} name
 */
export function resultOfBody(bytes, contentType, name) {
  const text = bytes instanceof Pieces ? undefined : textOf(bytes, contentType);
  if (text === undefined) return group("files").keep(bytes, contentType, name());
  if (text === "") return null;
  try {
    // Plain text such as `1.10` is not a number, but many vendors label their JSON wrongly.
    return /json/i.test(contentType) || /^\s*[[{]/.test(text) ? fromJsonVerbatim(text) : text;
  } catch {
    return text;
  }
}

/** The start of an error's body. If it is not text, bytes are written as `\xNN`. @param {Bytes} bytes @param {string} contentType */
export function quoteBody(bytes, contentType) {
  const escape = (/** @type {number} */ byte) =>
    byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : `\\x${byte.toString(16).padStart(2, "0")}`;
  const text = textOf(bytes, contentType) ?? Array.from(bytes.subarray(0, QUOTE_LENGTH), escape).join("");
  return text.slice(0, QUOTE_LENGTH);
}

/** @param {Bytes} bytes @param {string} contentType */
function textOf(bytes, contentType) {
  const text = native.decodeExactly(bytes, charsetOf(contentType));
  // A NUL shows binary data, or a charset that cannot be decoded, such as UTF-32.
  if (text === undefined || text.includes("\0")) return undefined;
  // Servers add a charset to files of any type, and in Latin-1 all bytes are valid. So any other type must be UTF-8.
  return TEXT_TYPE.test(contentType) || text === native.decoder("utf-8", true, false)(bytes, true) ? text : undefined;
}
