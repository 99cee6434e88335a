import { NAMESPACES, calendars, responses, stamp, textOf } from "./caldav.js";
import { events } from "./icalendar.js";
import { DAY, dateText, daysIn, instantOf, spanText } from "./time.js";

/** @param {{ timeZone: string, day?: string, days?: number, calendar?: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const { timeZone } = input;
  const days = daysIn(input, timeZone);
  // The server does not know in which zone whole days begin, so it is asked for a day more on each side.
  const range = `start="${stamp(days.start - DAY)}" end="${stamp(days.end + DAY)}"`;
  const body = `<c:calendar-query ${NAMESPACES}>
    <prop><c:calendar-data><c:expand ${range}/></c:calendar-data></prop>
    <c:filter><c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT"><c:time-range ${range}/></c:comp-filter></c:comp-filter></c:filter>
  </c:calendar-query>`;
  const found = [];
  for (const { url, name } of await calendars(ctx, input.calendar)) {
    const headers = { depth: "1", "content-type": "application/xml; charset=utf-8" };
    const reply = await ctx.fetch(url.pathname, { method: "REPORT", host: url.origin, headers, body });
    for (const xml of await responses(reply)) {
      found.push(...events(textOf(xml, "calendar-data"), timeZone).map((event) => ({ ...event, calendar: name })));
    }
  }

  /** @typedef {(typeof found)[number]} Found */
  /** @param {Found} event */
  const isInDays = ({ span }) => {
    const [start, end] = span.allDay ? [days.from, days.to] : [days.start, days.end];
    return span.start < end && (span.end > start || span.start >= start);
  };
  /** @param {Found} event */
  const begins = ({ span }) => (span.allDay ? instantOf(span.start, timeZone) : span.start);
  /** @param {Found} event */
  const shown = ({ title, span, ...rest }) => ({ title, ...spanText(span, timeZone), ...rest });
  // A server that ignores `expand` gives a series whole. Its first date would be wrong for these days.
  const series = found.filter((event) => event.repeats).map(shown);
  return {
    timeZone,
    firstDay: dateText(days.from),
    lastDay: dateText(days.to - DAY),
    events: found.filter((event) => !event.repeats && isInDays(event)).sort((a, b) => begins(a) - begins(b)).map(shown),
    repeatingEventsThatMayFallOnTheseDays: series.length > 0 ? series : undefined,
  };
}
