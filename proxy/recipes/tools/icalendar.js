// Reads the events in iCalendar text (https://www.rfc-editor.org/rfc/rfc5545).

import { DAY, instantOf, isZone } from "./time.js";

/** @typedef {{ value: string, zone?: string }} Property */
/** @typedef {{ kind: string, fields: Record<string, Property | undefined>, parts: Component[] }} Component */

/**
 * The events of one calendar object. `span` has wall times for whole days, and instants otherwise.
 * @param {string} text @param {string} localZone The zone of times that name none.
 */
export function events(text, localZone) {
  const parts = parse(text).parts.flatMap((calendar) => calendar.parts);
  /** @param {Property} time */
  const instant = ({ value, zone }, days = 0) => {
    const wall = wallOf(value) + days * DAY;
    if (!value.includes("T") || value.endsWith("Z")) return wall;
    if (!zone || isZone(zone)) return instantOf(wall, zone ?? localZone);
    return wall - definedOffset(parts, zone, wall);
  };
  return parts.flatMap(({ kind, fields }) => {
    if (kind !== "VEVENT" || !fields.DTSTART || fields.STATUS?.value === "CANCELLED") return [];
    const allDay = !fields.DTSTART.value.includes("T");
    const duration = fields.DURATION?.value ?? (allDay ? "P1D" : "");
    const [weeks, days, hours, minutes, seconds] = [..."WDHMS"].map((unit) => Number(duration.match(`(\\d+)${unit}`)?.[1] ?? 0));
    const end = fields.DTEND ? instant(fields.DTEND) : instant(fields.DTSTART, weeks * 7 + days) + ((hours * 60 + minutes) * 60 + seconds) * 1000;
    return {
      title: unescaped(fields.SUMMARY) ?? "",
      span: { allDay, start: instant(fields.DTSTART), end },
      location: unescaped(fields.LOCATION),
      description: unescaped(fields.DESCRIPTION),
      repeats: fields["RECURRENCE-ID"] ? undefined : (fields.RRULE ?? fields.RDATE)?.value,
    };
  });
}

/** @param {string} text */
function parse(text) {
  /** @type {Component[]} */
  const open = [{ kind: "", fields: {}, parts: [] }];
  for (const line of text.replace(/\r?\n[ \t]/g, "").split(/\r?\n/)) {
    const [, name, parameters, value] = /^([\w-]+)((?:"[^"]*"|[^":])*):([^]*)$/.exec(line) ?? [];
    const current = open[open.length - 1];
    if (name === "BEGIN") {
      const part = { kind: value, fields: {}, parts: [] };
      current.parts.push(part);
      open.push(part);
    } else if (name === "END" && open.length > 1) {
      open.pop();
    } else if (name) {
      const [, quoted, bare] = /;TZID=(?:"([^"]*)"|([^;]*))/i.exec(parameters) ?? [];
      current.fields[name.toUpperCase()] = { value, zone: quoted ?? bare };
    }
  }
  return open[0];
}

/** @param {Property | undefined} property */
function unescaped(property) {
  return property?.value.replace(/\\(.)/g, (_, letter) => (letter.toLowerCase() === "n" ? "\n" : letter));
}

/** @param {string} value */
function wallOf(value) {
  const [year, month, day, hour = 0, minute = 0, second = 0] = value.match(/^\d{4}|\d\d/g)?.map(Number) ?? [];
  return Date.UTC(year, month - 1, day, hour, minute, second);
}

/**
 * The offset at a wall time in a zone that only the object's VTIMEZONE defines, as Outlook's do.
 * @param {Component[]} parts @param {string} zone @param {number} wall
 */
function definedOffset(parts, zone, wall) {
  const definition = parts.find(({ kind, fields }) => kind === "VTIMEZONE" && unescaped(fields.TZID) === zone);
  const changes = (definition?.parts ?? []).flatMap(({ fields }) => onsets(fields, wall).map((at) => ({ at, to: fields.TZOFFSETTO?.value })));
  const latest = changes.filter(({ at }) => at <= wall).sort((a, b) => b.at - a.at)[0];
  const [, sign, hours, minutes] = /^([+-])(\d\d)(\d\d)/.exec(latest?.to ?? "") ?? [];
  if (!sign) throw new Error(`An event is in the time zone ${JSON.stringify(zone)}, which its calendar does not define.`);
  return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/**
 * When a zone's standard or summer time begins: for the first time, and in the two years up to a wall time.
 * @param {Component["fields"]} fields @param {number} wall
 */
function onsets(fields, wall) {
  const first = wallOf(fields.DTSTART?.value ?? "");
  const rule = fields.RRULE?.value ?? "";
  const month = Number(/BYMONTH=(\d+)/.exec(rule)?.[1]);
  const [, nth, weekday] = /BYDAY=([+-]?\d)(\w\w)/.exec(rule) ?? [];
  if (!month || !nth) return [first];
  const until = wallOf(/UNTIL=(\w+)/.exec(rule)?.[1] ?? "99991231");
  const year = new Date(wall).getUTCFullYear();
  const yearly = [year - 1, year].map((year) => {
    const week = Number(nth) > 0 ? Date.UTC(year, month - 1, 7 * Number(nth) - 6) : Date.UTC(year, month, 1 + 7 * Number(nth));
    const ahead = (["SU", "MO", "TU", "WE", "TH", "FR", "SA"].indexOf(weekday) - new Date(week).getUTCDay() + 7) % 7;
    return week + ahead * DAY + (((first % DAY) + DAY) % DAY);
  });
  return [first, ...yearly.filter((at) => at >= first && at <= until + DAY)];
}
