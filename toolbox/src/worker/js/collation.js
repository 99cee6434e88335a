// `Intl.Collator` for English: letters decide first, then accents, then case. https://www.unicode.org/reports/tr10/

import { ENGLISH, pickLocale, readOptions } from "./locales.js";

const OPTIONS = {
  numeric: [true, false],
  sensitivity: ["base", "accent", "case", "variant"],
  caseFirst: ["false", "lower"],
  ignorePunctuation: [false],
  usage: ["sort", "search"],
  collation: ["default"],
};

/** ASCII's other characters, in the order in which they sort before the digits. */
const SYMBOLS = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

/** Latin letters that Unicode does not decompose. @type {Record<string, string>} */
const LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", đ: "d", ð: "d", ł: "l" };

export class Collator {
  /** @param {unknown} [locales] @param {unknown} [options] */
  constructor(locales, options) {
    pickLocale(locales, ENGLISH);
    const { numeric = false, sensitivity = "variant" } = readOptions(options, OPTIONS);
    const levels = [(/** @type {string} */ text) => letters(text, numeric)];
    if (sensitivity === "accent" || sensitivity === "variant") levels.push(accents);
    if (sensitivity === "case" || sensitivity === "variant") levels.push(cases);
    this.compare = (/** @type {unknown} */ first, /** @type {unknown} */ second) => {
      for (const level of levels) {
        const left = level(`${first}`.normalize("NFD"));
        const right = level(`${second}`.normalize("NFD"));
        if (left !== right) return left < right ? -1 : 1;
      }
      return 0;
    };
  }
}

/** @param {string} text @param {boolean} numeric */
function letters(text, numeric) {
  const weight = (/** @type {string} */ mark) =>
    SYMBOLS.includes(mark) ? String.fromCharCode(SYMBOLS.indexOf(mark)) : (LETTERS[mark] ?? mark);
  const key = text.toLowerCase().replace(/[\u0300-\u036f]/g, "").replace(/[^a-z0-9]/g, weight);
  // A number's length goes before its digits, so that a longer one sorts later.
  return numeric ? key.replace(/0*(\d+)/g, (_, digits) => `0${String.fromCharCode(digits.length)}${digits}`) : key;
}

/** @param {string} text */
function accents(text) {
  return text.toLowerCase().replace(/\d/g, "").replace(/[ -~]/g, " ");
}

/** @param {string} text */
function cases(text) {
  return text.replace(/\P{L}/gu, "").replace(/./gu, (letter) => (letter === letter.toLowerCase() ? "0" : "1"));
}
