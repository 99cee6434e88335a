// Days and clock times in a time zone. A "wall time" is what a clock there shows, kept as if it were UTC milliseconds.

export const DAY = 86_400_000;
const HOUR = 3_600_000;

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {string} zone */
function formatFor(zone) {
  const known = formats.get(zone);
  if (known) return known;
  const [year, month, day, hour, minute, second] = Array(6).fill("numeric");
  try {
    const format = new Intl.DateTimeFormat("en-US", { timeZone: zone, hourCycle: "h23", year, month, day, hour, minute, second });
    formats.set(zone, format);
    return format;
  } catch {
    throw new Error(`${JSON.stringify(zone)} is not a time zone. Give an IANA name, such as Europe/Berlin.`);
  }
}

/** @param {string} zone */
export function isZone(zone) {
  try {
    return Boolean(formatFor(zone));
  } catch {
    return false;
  }
}

/** @param {number} instant @param {string} zone */
export function wallTime(instant, zone) {
  const at = Object.fromEntries(formatFor(zone).formatToParts(instant).map((part) => [part.type, Number(part.value)]));
  return Date.UTC(at.year, at.month - 1, at.day, at.hour, at.minute, at.second);
}

/**
 * The instant of a wall time. One that a change of the clocks skips or repeats takes the earlier offset
 * (https://www.rfc-editor.org/rfc/rfc5545#section-3.3.5).
 * @param {number} wall @param {string} zone
 */
export function instantOf(wall, zone) {
  const candidates = [wall - DAY, wall + DAY].map((near) => wall - (wallTime(near, zone) - near));
  return candidates.find((instant) => wallTime(instant, zone) === wall) ?? candidates[0];
}

/** @param {number} wall */
export function dateText(wall) {
  return new Date(wall).toISOString().slice(0, 10);
}

/**
 * An instant as local time with its offset, such as 2027-01-31T09:00:00+01:00.
 * @param {number} instant @param {string} zone
 */
export function localText(instant, zone) {
  const wall = wallTime(instant, zone);
  const offset = Math.round((wall - instant) / 60_000) * 60_000;
  return new Date(wall).toISOString().slice(0, 19) + (offset < 0 ? "-" : "+") + new Date(Math.abs(offset)).toISOString().slice(11, 16);
}

/**
 * Reads a date, or a date with a time. `offset` is there if the text names one.
 * @param {string} field @param {string} text
 */
function parse(field, text) {
  const [, date, time, seconds = ":00", zone] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.\d+)?(Z|[+-]\d\d:\d\d)?)?$/.exec(text.trim()) ?? [];
  const clock = `${date}T${time ?? "00:00"}${seconds}`;
  const wall = Date.parse(`${clock}Z`);
  if (Number.isNaN(wall) || dateText(wall) !== date) {
    throw new Error(`${field} must be a real date as YYYY-MM-DD or YYYY-MM-DDTHH:MM, not ${JSON.stringify(text)}.`);
  }
  return { wall, hasTime: time !== undefined, offset: zone ? wall - Date.parse(clock + zone) : undefined };
}

/**
 * Whole days in a zone: `from` and `to` as wall times, `start` and `end` as instants. The ends are exclusive.
 * @param {{ day?: string, days?: number }} input @param {string} zone
 */
export function daysIn({ day = "today", days = 1 }, zone) {
  const shift = ["yesterday", "today", "tomorrow"].indexOf(day.trim().toLowerCase());
  const within = shift < 0 ? parse("day", day).wall : wallTime(Date.now(), zone) + (shift - 1) * DAY;
  const from = Math.floor(within / DAY) * DAY;
  const to = from + days * DAY;
  return { from, to, start: instantOf(from, zone), end: instantOf(to, zone) };
}

/**
 * When a new event is: wall times for whole days, and instants otherwise. The end is exclusive.
 * @param {{ start: string, end?: string }} input @param {string} zone
 */
export function spanOf(input, zone) {
  const first = parse("start", input.start);
  const last = input.end ? parse("end", input.end) : undefined;
  if (last && last.hasTime !== first.hasTime) throw new Error("start and end must both have a time, or neither.");
  /** @param {typeof first} time */
  const instant = ({ wall, offset }) => (offset === undefined ? instantOf(wall, zone) : wall - offset);
  const span = first.hasTime
    ? { allDay: false, start: instant(first), end: last ? instant(last) : instant(first) + HOUR }
    : { allDay: true, start: first.wall, end: (last ?? first).wall + DAY };
  if (!(span.end > span.start)) throw new Error("end must be after start.");
  return span;
}

/**
 * A span as a result shows it. The end of whole days is the last of them, as in the input.
 * @param {{ allDay: boolean, start: number, end: number }} span @param {string} zone
 */
export function spanText({ allDay, start, end }, zone) {
  return allDay
    ? { start: dateText(start), end: dateText(Math.max(start, end - DAY)), allDay }
    : { start: localText(start, zone), end: localText(end, zone) };
}
