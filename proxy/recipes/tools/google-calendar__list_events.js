import { DAY, dateText, daysIn, spanText } from "./time.js";

/** @param {{ day?: string, days?: number, timeZone?: string, calendarId?: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const calendar = `/calendars/${encodeURIComponent(input.calendarId || "primary")}`;
  let zone = input.timeZone;
  if (!zone) {
    const reply = await ctx.fetch(calendar);
    if (!reply.ok) return reply;
    zone = String((await reply.json()).timeZone);
  }
  const days = daysIn(input, zone);
  // Google begins whole days in the calendar's zone, which may be another, so it is asked for a day more on each side.
  const query = new URLSearchParams({
    timeMin: new Date(days.start - DAY).toISOString(),
    timeMax: new Date(days.end + DAY).toISOString(),
    singleEvents: "true",
    orderBy: "startTime",
    maxResults: "250",
  });
  const events = [];
  for (;;) {
    const reply = await ctx.fetch(`${calendar}/events?${query}`);
    if (!reply.ok) return reply;
    const page = await reply.json();
    for (const { id, summary, start, end, location, description, attendees } of page.items ?? []) {
      const span = { allDay: !start.dateTime, start: Date.parse(start.dateTime ?? start.date), end: Date.parse(end.dateTime ?? end.date) };
      const [from, to] = span.allDay ? [days.from, days.to] : [days.start, days.end];
      if (span.start >= to || (span.end <= from && span.start < from)) continue;
      const myAnswer = attendees?.find((/** @type {{ self?: boolean }} */ attendee) => attendee.self)?.responseStatus;
      events.push({ id, title: summary ?? "", ...spanText(span, zone), location, description, myAnswer });
    }
    if (!page.nextPageToken) return { timeZone: zone, firstDay: dateText(days.from), lastDay: dateText(days.to - DAY), events };
    query.set("pageToken", page.nextPageToken);
  }
}
