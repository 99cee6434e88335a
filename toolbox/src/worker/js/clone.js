// https://html.spec.whatwg.org/multipage/structured-data.html

import { loaded, LongDecimal } from "./host.js";

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** @param {unknown} value @param {{transfer?: ArrayBuffer[]}} [options] */
export function structuredClone(value, options) {
  return clone(value, new Map(Array.from(options?.transfer ?? [], (buffer) => [buffer, buffer.transfer()])));
}

/** @param {any} value @param {Map<unknown, unknown>} seen @returns {any} */
function clone(value, seen) {
  if (typeof value === "function" || typeof value === "symbol") throw uncloneable(`A ${typeof value}`);
  if (typeof value !== "object" || value === null || value instanceof LongDecimal) return value;
  if (seen.has(value)) return seen.get(value);
  const copy = shell(value, seen);
  seen.set(value, copy);
  if (value instanceof Map) {
    for (const [key, item] of value) copy.set(clone(key, seen), clone(item, seen));
  } else if (value instanceof Set) {
    for (const item of value) copy.add(clone(item, seen));
  } else if (value instanceof Error) {
    if (Object.hasOwn(value, "cause")) define(copy, "cause", clone(value.cause, seen), false);
  } else if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
    for (const key of Object.keys(value)) define(copy, key, clone(value[key], seen), true);
  }
  return copy;
}

/** A copy without what could lead back to it. @param {any} value @param {Map<unknown, unknown>} seen @returns {any} */
function shell(value, seen) {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Date) return new Date(value);
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof DOMException) return new DOMException(value.message, value.name);
  if (value instanceof Error) {
    const copy = new (ERRORS.find((kind) => kind.name === value.name) ?? Error)(value.message);
    return define(copy, "stack", value.stack, false);
  }
  const tag = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (ArrayBuffer.isView(value)) {
    const length = value instanceof DataView ? value.byteLength : Reflect.get(value, "length");
    return new (Reflect.get(globalThis, tag))(clone(value.buffer, seen), value.byteOffset, length);
  }
  if (["Boolean", "Number", "String", "BigInt"].includes(tag)) return Object(value.valueOf());
  const { blob } = loaded;
  if (blob && value instanceof blob.File) return new blob.File([value], value.name, value);
  if (blob && value instanceof blob.Blob) return new blob.Blob([value], value);
  if (tag !== "Object") throw uncloneable(`A ${tag}`);
  return {};
}

/** Defines a property, because assigning to `__proto__` would set the prototype.
 * @param {object} object @param {string} key @param {unknown} value @param {boolean} enumerable */
function define(object, key, value, enumerable) {
  return Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });
}

/** @param {string} what */
function uncloneable(what) {
  return new DOMException(`${what} cannot be cloned`, "DataCloneError");
}
