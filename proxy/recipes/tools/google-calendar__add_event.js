import { dateText, localText, spanOf, spanText } from "./time.js";

/**
 * @param {{ title: string, start: string, end?: string, timeZone?: string, location?: string, description?: string, calendarId?: string }} input
 * @param {Context} ctx
 */
export default async function (input, ctx) {
  const calendar = `/calendars/${encodeURIComponent(input.calendarId || "primary")}`;
  let zone = input.timeZone ?? "";
  if (!zone) {
    const reply = await ctx.fetch(calendar);
    if (!reply.ok) return reply;
    zone = (await reply.json()).timeZone;
  }
  const span = spanOf(input, zone);
  /** @param {number} time */
  const when = (time) => (span.allDay ? { date: dateText(time) } : { dateTime: localText(time, zone) });
  const { title, location, description } = input;
  const reply = await ctx.fetch(`${calendar}/events`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ summary: title, start: when(span.start), end: when(span.end), location, description }),
  });
  if (!reply.ok) return reply;
  const { id, htmlLink } = await reply.json();
  return { id, title, ...spanText(span, zone), url: htmlLink };
}
