// `Intl.NumberFormat` for English. https://tc39.es/ecma402/#numberformat-objects

import { ENGLISH, pickLocale, readOptions, unsupported } from "./locales.js";

const COUNTS = Array.from({ length: 21 }, (_, count) => count);

const OPTIONS = {
  style: ["decimal", "percent", "currency"],
  useGrouping: [true, false, "auto", "always"],
  minimumIntegerDigits: COUNTS.slice(1),
  minimumFractionDigits: COUNTS,
  maximumFractionDigits: COUNTS,
  minimumSignificantDigits: [],
  maximumSignificantDigits: [],
  currencyDisplay: ["symbol"],
  currencySign: ["standard"],
  notation: ["standard"],
  numberingSystem: ["latn"],
  roundingIncrement: [1],
  roundingMode: ["halfExpand"],
  roundingPriority: ["auto"],
  signDisplay: ["auto"],
  trailingZeroDisplay: ["auto"],
};

/** Each currency's symbol in en-US, and its decimals. @type {Record<string, [string, number]>} */
const CURRENCIES = { USD: ["$", 2], EUR: ["€", 2], GBP: ["£", 2], JPY: ["¥", 0], INR: ["₹", 2], CAD: ["CA$", 2], AUD: ["A$", 2] };

export class NumberFormat {
  /** @param {unknown} [locales] @param {any} [given] */
  constructor(locales, given) {
    const locale = pickLocale(locales, ENGLISH);
    const options = readOptions(given, OPTIONS);
    const isPercent = options.style === "percent";
    const [symbol, decimals] = options.style === "currency" ? currency(`${given.currency}`.toUpperCase(), locale) : ["", 0];
    const least = options.minimumFractionDigits ?? Math.min(decimals, options.maximumFractionDigits ?? decimals);
    const most = options.maximumFractionDigits ?? Math.max(least, symbol || isPercent ? decimals : 3);
    if (least > most) throw new RangeError("minimumFractionDigits is more than maximumFractionDigits");
    this.format = (/** @type {unknown} */ input) => {
      const value = typeof input === "bigint" ? input : Number(input);
      let text = Number.isNaN(value) ? "NaN" : "∞";
      if (typeof value === "bigint" || Number.isFinite(value)) {
        const digits = scaled(`${value}`, most + (isPercent ? 2 : 0)).padStart(most + (options.minimumIntegerDigits ?? 1), "0");
        const whole = digits.slice(0, digits.length - most);
        const fraction = digits.slice(whole.length).replace(/0+$/, "").padEnd(least, "0");
        text = options.useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, ",");
        if (fraction) text += `.${fraction}`;
      }
      return `${value < 0 || Object.is(value, -0) ? "-" : ""}${symbol}${text}${isPercent ? "%" : ""}`;
    };
  }
}

/** @param {string} code @param {string} locale @returns {[string, number]} */
function currency(code, locale) {
  const isKnown = Object.hasOwn(CURRENCIES, code) && (locale === "en-US" || code === "EUR" || code === "GBP");
  if (!isKnown) throw unsupported(`the currency ${code} in ${locale}`);
  return CURRENCIES[code];
}

/** The digits of a number times 10 ** `places`, with a half rounded up. @param {string} number @param {number} places */
function scaled(number, places) {
  const [, whole, fraction = "", exponent = "0"] = /(\d+)(?:\.(\d+))?(?:e(.+))?/.exec(number) ?? [];
  const shift = places + Number(exponent) - fraction.length;
  const unit = 10n ** BigInt(Math.abs(shift));
  const digits = BigInt(whole + fraction);
  return `${shift >= 0 ? digits * unit : (digits + unit / 2n) / unit}`;
}
