// `Intl.DateTimeFormat`, with every IANA time zone and four locales. https://tc39.es/ecma402/#datetimeformat-objects

import { native } from "./host.js";
import { knownAs, pickLocale, readOptions, unsupported } from "./locales.js";

const DIGITS = ["numeric", "2-digit"];
const NAMES = ["long", "short", "narrow"];
const STYLES = ["full", "long", "medium", "short"];

const OPTIONS = {
  calendar: ["gregory"],
  numberingSystem: ["latn"],
  hourCycle: ["h11", "h12", "h23", "h24"],
  hour12: [true, false],
  weekday: NAMES,
  era: ["short"],
  year: DIGITS,
  month: [...DIGITS, ...NAMES],
  day: DIGITS,
  dayPeriod: [],
  hour: DIGITS,
  minute: DIGITS,
  second: DIGITS,
  fractionalSecondDigits: [1, 2, 3],
  timeZoneName: ["short", "long", "shortOffset", "longOffset"],
  dateStyle: STYLES,
  timeStyle: STYLES,
};

const DATE_FIELDS = ["weekday", "year", "month", "day"];
const TIME_FIELDS = ["hour", "minute", "second", "fractionalSecondDigits"];
const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

/** The part that each letter of a pattern stands for. N is a month's name. @type {Record<string, string>} */
const PARTS = {
  E: "weekday", G: "era", y: "year", M: "month", N: "month", d: "day",
  h: "hour", m: "minute", s: "second", f: "fractionalSecond", a: "dayPeriod", z: "timeZoneName",
};

const AMERICAN_NAMES = { N: "N", E: "E", yN: "N y", Nd: "N d", yNd: "N d, y", ENd: "E, N d", EyNd: "E, N d, y" };
const AMERICAN_ZONES = /^(America\/(?!Havana)|US\/|Canada\/|Pacific\/Honolulu).* ([ECMPAH]|AK)[SD]T$/;

/**
 * @typedef {object} Locale
 * @property {Record<string, string>} dates The pattern for each set of date fields.
 * @property {string[]} periods
 * @property {boolean} hour12
 * @property {RegExp} zones Matches a zone's name and abbreviation if the locale uses that abbreviation.
 */

/** en-CA and sv-SE are the usual ways to get a date in ISO order. @type {Record<string, Locale>} */
const LOCALES = {
  "en-US": {
    dates: { ...AMERICAN_NAMES, yM: "M/y", Md: "M/d", yMd: "M/d/y", EMd: "E, M/d", EyMd: "E, M/d/y" },
    periods: ["AM", "PM"],
    hour12: true,
    zones: AMERICAN_ZONES,
  },
  "en-GB": {
    dates: {
      N: "N", E: "E", yN: "N y", Nd: "d N", yNd: "d N y", ENd: "E d N", EyNd: "E, d N y",
      yM: "M/y", Md: "d/M", yMd: "d/M/y", EyMd: "E, d/M/y",
    },
    periods: ["am", "pm"],
    hour12: false,
    zones: /^Europe\/.* (GMT|BST|[CEW]ES?T)$/,
  },
  "en-CA": {
    dates: { ...AMERICAN_NAMES, yM: "y-M", Md: "M-d", yMd: "y-M-d", EyMd: "E, y-M-d" },
    periods: ["a.m.", "p.m."],
    hour12: true,
    zones: AMERICAN_ZONES,
  },
  "sv-SE": { dates: { yM: "y-M", yMd: "y-M-d" }, periods: ["fm", "em"], hour12: false, zones: /^Europe\/.* (GMT|[CEW]ES?T)$/ },
};

/** @type {Record<string, string>} */
const TIMES = { "": "", h: "h", hm: "h:m", hms: "h:m:s", hmsf: "h:m:s.f", m: "m", s: "s", ms: "m:s", msf: "m:s.f" };

export class DateTimeFormat {
  #resolved;
  /** @type {Record<string, any>} */
  #fields;
  #pattern;

  /** @param {unknown} [locales] @param {any} [given] */
  constructor(locales, given) {
    const locale = pickLocale(locales, Object.keys(LOCALES));
    const options = readOptions(withDefaults(given, "any"), OPTIONS);
    const timeZone = zoneAt(`${given?.timeZone ?? "UTC"}`, 0).name;
    const hour12 = options.hour12 ?? (options.hourCycle ? options.hourCycle < "h2" : LOCALES[locale].hour12);
    const hourCycle = (options.hour12 === undefined && options.hourCycle) || (hour12 ? "h12" : "h23");
    this.#fields = { ...fieldsOf(options, locale), hourCycle };
    this.#pattern = patternOf(this.#fields, locale);
    const clock = this.#pattern.includes("h") ? { hourCycle, hour12 } : {};
    this.#resolved = { locale, calendar: "gregory", numberingSystem: "latn", timeZone, ...options, ...clock };
  }

  /** @param {unknown} locales */
  static supportedLocalesOf(locales) {
    return [locales ?? []].flat().filter((tag) => knownAs(`${tag}`, Object.keys(LOCALES)));
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }

  get format() {
    return (/** @type {unknown} */ date) => this.formatToParts(date).map((part) => part.value).join("");
  }

  /** @param {unknown} [date] */
  formatToParts(date = Date.now()) {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const { locale, timeZone } = this.#resolved;
    const zone = zoneAt(timeZone, time);
    const values = valuesOf(new Date(time + zone.offset * 1000), this.#fields, locale);
    values.z = zoneLabel(zone, this.#fields.timeZoneName, locale);
    return Array.from(this.#pattern.matchAll(/ at |[A-Za-z]|[^A-Za-z]+/g), ([piece]) =>
      piece in PARTS ? { type: PARTS[piece], value: values[piece] } : { type: "literal", value: piece },
    );
  }
}

/** Adds the fields that a method shows when it is given none. @param {any} options @param {"any" | "all" | "date" | "time"} method */
export function withDefaults(options, method) {
  const has = (/** @type {string[]} */ names) => names.some((name) => options?.[name] !== undefined);
  if ((method === "date" && has(["timeStyle"])) || (method === "time" && has(["dateStyle"]))) {
    throw new TypeError(`This method takes only a ${method}Style`);
  }
  const hasFields = (method !== "time" && has(DATE_FIELDS)) || (method !== "date" && has(TIME_FIELDS));
  if (hasFields || has(["dateStyle", "timeStyle"])) return options;
  const date = method === "time" ? {} : { year: "numeric", month: "numeric", day: "numeric" };
  const time = method === "time" || method === "all" ? { hour: "numeric", minute: "numeric", second: "numeric" } : {};
  return { ...options, ...date, ...time };
}

/** The fields to show, with a style written out. @param {Record<string, any>} options @param {string} locale */
function fieldsOf(options, locale) {
  const { dateStyle, timeStyle } = options;
  const fields = { ...options };
  if ((dateStyle || timeStyle) && [...DATE_FIELDS, ...TIME_FIELDS, "era", "timeZoneName"].some((name) => name in options)) {
    throw new TypeError("dateStyle and timeStyle cannot be combined with single fields");
  }
  if (dateStyle) {
    fields.weekday = dateStyle === "full" ? "long" : undefined;
    fields.year = dateStyle === "short" && locale === "en-US" ? "2-digit" : "numeric";
    fields.month = dateStyle === "short" ? "numeric" : dateStyle === "medium" ? "short" : "long";
    fields.day = "numeric";
  }
  if (timeStyle) {
    fields.hour = fields.minute = "numeric";
    fields.second = timeStyle === "short" ? undefined : "numeric";
    fields.timeZoneName = timeStyle === "full" ? "long" : timeStyle === "long" ? "short" : undefined;
  }
  return fields;
}

/** @param {Record<string, any>} fields @param {string} locale */
function patternOf(fields, locale) {
  const letters = (/** @type {string[]} */ names, /** @type {string} */ all) =>
    names.map((name, at) => (fields[name] ? all[at] : "")).join("");
  const dateKey = letters(DATE_FIELDS, NAMES.includes(fields.month) ? "EyNd" : "EyMd");
  let date = /^[yMd]?$/.test(dateKey) ? dateKey : LOCALES[locale].dates[dateKey];
  let time = TIMES[letters(TIME_FIELDS, "hmsf")];
  if (date === undefined || time === undefined || (fields.era && (!fields.year || locale !== "en-US"))) {
    throw unsupported(`this combination of date fields in ${locale}`);
  }
  if (locale === "sv-SE") time = time.replace(".", ",");
  if (fields.era) date += " G";
  if (fields.hour && fields.hourCycle < "h2") time += " a";
  if (fields.timeZoneName) time += time ? " z" : "z";
  const joint = locale === "sv-SE" || (date === "E" && locale === "en-US" && !fields.timeZoneName) ? " " : fields.month === "long" ? " at " : ", ";
  return date && time ? date + joint + time : date + time;
}

/** @param {Date} local Its UTC fields are the zone's wall clock. @param {Record<string, any>} fields @param {string} locale */
function valuesOf(local, fields, locale) {
  const digits = (/** @type {number} */ value, /** @type {unknown} */ isPadded) => `${value}`.padStart(isPadded ? 2 : 1, "0");
  const name = (/** @type {string} */ whole, /** @type {string} */ width) =>
    width === "long" ? whole : whole.slice(0, width === "narrow" ? 1 : locale === "en-GB" && whole === "September" ? 4 : 3);
  const year = local.getUTCFullYear();
  const yearOfEra = year > 0 ? year : 1 - year;
  const hours = local.getUTCHours();
  const hourCycles = /** @type {Record<string, number>} */ ({ h11: hours % 12, h12: hours % 12 || 12, h23: hours, h24: hours || 24 });
  const padsDate = locale !== "en-US" && DIGITS.includes(fields.month) && (fields.year || fields.day);
  const padsHour = fields.hourCycle > "h2";
  return /** @type {Record<string, string>} */ ({
    E: name(WEEKDAYS[local.getUTCDay()], fields.weekday),
    G: year > 0 ? "AD" : "BC",
    y: fields.year === "2-digit" ? digits(yearOfEra % 100, true) : `${yearOfEra}`,
    M: digits(local.getUTCMonth() + 1, padsDate || fields.month === "2-digit"),
    N: name(MONTHS[local.getUTCMonth()], fields.month),
    d: digits(local.getUTCDate(), padsDate || fields.day === "2-digit"),
    h: digits(hourCycles[fields.hourCycle], padsHour || fields.hour === "2-digit"),
    m: digits(local.getUTCMinutes(), fields.hour || fields.second),
    s: digits(local.getUTCSeconds(), fields.minute),
    f: `${local.getUTCMilliseconds()}`.padStart(3, "0").slice(0, fields.fractionalSecondDigits),
    a: LOCALES[locale].periods[hours < 12 ? 0 : 1],
  });
}

/** @typedef {{name: string, offset: number, abbreviation: string}} Zone The offset is in seconds. */

/** @param {string} zone @param {number} time @returns {Zone} */
function zoneAt(zone, time) {
  const [, sign, hours, minutes = "00"] = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(zone) ?? [];
  if (sign) {
    const offset = Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60);
    return { name: `${sign}${hours}:${minutes}`, offset, abbreviation: "" };
  }
  const found = native.zoneAt(zone.toWellFormed(), Math.floor(time / 1000));
  if (!found) throw time === 0 ? new RangeError(`Invalid time zone: ${zone}`) : unsupported("years past 9999");
  return { name: found[0], offset: Number(found[1]), abbreviation: found[2] };
}

/** A zone without a name in the locale is shown by its offset. @param {Zone} zone @param {string | undefined} width @param {string} locale */
function zoneLabel({ name, offset, abbreviation }, width, locale) {
  if (width === "long" && abbreviation === "UTC" && locale !== "sv-SE") return "Coordinated Universal Time";
  if (width === "short" && (abbreviation === "UTC" || LOCALES[locale].zones.test(`${name} ${abbreviation}`))) return abbreviation;
  if (offset === 0 && !width?.endsWith("Offset")) return "GMT";
  const clock = new Date(Math.abs(offset) * 1000).toISOString().slice(11, 19).replace(/:00$/, "");
  return `GMT${offset < 0 ? "-" : "+"}${width?.startsWith("long") ? clock : clock.replace(/^0|:00$/g, "")}`;
}
