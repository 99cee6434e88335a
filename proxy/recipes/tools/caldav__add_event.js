import { calendars, stamp } from "./caldav.js";
import { spanOf, spanText } from "./time.js";

/**
 * @param {{ title: string, start: string, end?: string, timeZone: string, location?: string, description?: string, calendar?: string }} input
 * @param {Context} ctx
 */
export default async function (input, ctx) {
  const span = spanOf(input, input.timeZone);
  const all = await calendars(ctx, input.calendar);
  if (all.length > 1) throw new Error(`Name one calendar among: ${all.map(({ name }) => name).join(", ")}.`);
  const [{ url, name }] = all;

  /** @param {number} time */
  const when = (time) => (span.allDay ? `;VALUE=DATE:${stamp(time).slice(0, 8)}` : `:${stamp(time)}`);
  const texts = Object.entries({ SUMMARY: input.title, LOCATION: input.location, DESCRIPTION: input.description });
  const fields = [`DTSTART${when(span.start)}`, `DTEND${when(span.end)}`, ...texts.flatMap(([field, text]) => (text ? `${field}:${escaped(text)}` : []))];
  // The id comes from the event, so that a retry adds no second one.
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(fields.join("\n"))));
  const uid = digest.toHex().slice(0, 32);
  const lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Graft//EN", "BEGIN:VEVENT", `UID:${uid}`, `DTSTAMP:${stamp(Date.now())}`, ...fields, "END:VEVENT", "END:VCALENDAR"];
  const reply = await ctx.fetch(`${url.pathname}${uid}.ics`, {
    method: "PUT",
    host: url.origin,
    headers: { "content-type": "text/calendar; charset=utf-8", "if-none-match": "*" },
    body: lines.map(folded).join(""),
  });
  if (reply.status === 412) throw new Error(`This same event was added to ${name} before, so nothing was added.`);
  if (!reply.ok) return reply;
  return { title: input.title, ...spanText(span, input.timeZone), calendar: name, uid };
}

/** @param {string} text */
function escaped(text) {
  return text.replace(/[\\;,]/g, "\\$&").replace(/\r\n?|\n/g, "\\n").replace(/(?!\t)\p{Cc}/gu, "");
}

/**
 * A line in pieces of at most 75 bytes (https://www.rfc-editor.org/rfc/rfc5545#section-3.1).
 * @param {string} line
 */
function folded(line) {
  const pieces = line.match(/[ -~]{1,74}$|[ -~]{74}|[^]{1,18}/gu) ?? [];
  return `${pieces.join("\r\n ")}\r\n`;
}
