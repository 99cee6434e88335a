// The part of ECMA-402 that the sandbox has: `Intl`, and the `toLocale` methods that `globals.js` installs.

import { Collator } from "./collation.js";
import { DateTimeFormat, withDefaults } from "./dates.js";
import { unsupported } from "./locales.js";
import { NumberFormat } from "./numbers.js";

export const Intl = {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
};

export const dateAndTime = dateMethod("all");
export const date = dateMethod("date");
export const time = dateMethod("time");

/** @param {number | bigint} value @param {unknown} locales @param {unknown} options */
export function number(value, locales, options) {
  return new NumberFormat(locales, options).format(value);
}

/** @param {ArrayLike<any>} items @param {unknown} locales @param {unknown} options */
export function list(items, locales, options) {
  return Array.from(items, (item) => item?.toLocaleString(locales, options) ?? "").join(",");
}

const plainCollator = new Collator();

/** @param {string} text @param {string} other @param {unknown} locales @param {unknown} options */
export function compare(text, other, locales, options) {
  return (locales === undefined && options === undefined ? plainCollator : new Collator(locales, options)).compare(text, other);
}

/** @param {string} text @param {unknown} locales */
export function lowerCase(text, locales) {
  checkCasing(locales);
  return `${text}`.toLowerCase();
}

/** @param {string} text @param {unknown} locales */
export function upperCase(text, locales) {
  checkCasing(locales);
  return `${text}`.toUpperCase();
}

/** Only these languages have rules of their own for case. @param {unknown} locales */
function checkCasing(locales) {
  if (/^(az|el|lt|tr)\b/i.test(`${locales}`)) throw unsupported(`changing case in "${locales}"`);
}

/** @param {"all" | "date" | "time"} fields */
function dateMethod(fields) {
  return (/** @type {Date} */ value, /** @type {unknown} */ locales, /** @type {unknown} */ options) =>
    Number.isNaN(value.getTime()) ? "Invalid Date" : new DateTimeFormat(locales, withDefaults(options, fields)).format(value);
}

/** The standard lets these classes be called without `new`. @param {new (...values: any[]) => object} type */
function callable(type) {
  return new Proxy(type, { apply: (_type, _self, values) => new type(...values) });
}
