// Finds an account's calendars (https://www.rfc-editor.org/rfc/rfc4791#section-6.2.1).

export const NAMESPACES = 'xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"';

/**
 * The contents of each element with this name, under any prefix. DAV never nests an element in one of its own name.
 * @param {string} xml @param {string} name
 */
export function elements(xml, name) {
  const tag = `(?:[\\w.-]+:)?${name}`;
  const pattern = new RegExp(`<${tag}(?:\\s[^>]*?)?(?:/>|>([^]*?)</${tag}\\s*>)`, "g");
  return [...xml.matchAll(pattern)].map((match) => match[1] ?? "");
}

/**
 * The text of the first element with this name.
 * @param {string} xml @param {string} name
 */
export function textOf(xml, name) {
  /** @type {Record<string, string>} */
  const named = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
  const text = elements(xml, name)[0] ?? "";
  return text.replace(/&(#x?)?(\w+);/g, (all, mark, code) => (mark ? String.fromCodePoint(parseInt(code, mark === "#x" ? 16 : 10)) : (named[code] ?? all))).trim();
}

/**
 * The `response` elements of a reply. CDATA is escaped first, so that an event's text is never read as markup.
 * @param {Response} reply
 */
export async function responses(reply) {
  const xml = await reply.text();
  if (reply.status !== 207) throw new Error(`The calendar server answered ${reply.status}, not a CalDAV reply. ${xml.slice(0, 200)}`);
  const escaped = xml.replace(/<!\[CDATA\[([^]*?)\]\]>/g, (_, text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;"));
  return elements(escaped, "response");
}

/**
 * Asks for properties at a URL, or without one at the connection's own address.
 * @param {Context} ctx @param {URL | undefined} url @param {string} depth @param {string} properties
 */
async function propfind(ctx, url, depth, properties) {
  const reply = await ctx.fetch(url ? url.pathname : "/", {
    method: "PROPFIND",
    host: url?.origin,
    headers: { depth, "content-type": "application/xml; charset=utf-8" },
    body: `<propfind ${NAMESPACES}><prop>${properties}</prop></propfind>`,
  });
  return { base: reply.url, found: await responses(reply) };
}

/**
 * The URL that a property holds.
 * @param {Context} ctx @param {URL | undefined} url @param {string} prefix @param {string} name
 */
async function follow(ctx, url, prefix, name) {
  const { base, found } = await propfind(ctx, url, "0", `<${prefix}${name}/>`);
  const href = textOf(elements(found.join(""), name).join(""), "href");
  if (!href) throw new Error(`The server names no ${name}. The connection's primary host must be its CalDAV address.`);
  return new URL(href, base);
}

/**
 * The account's calendars that hold events, or the one of that name.
 * @param {Context} ctx @param {string | undefined} wanted
 */
export async function calendars(ctx, wanted) {
  const principal = await follow(ctx, undefined, "", "current-user-principal");
  const home = await follow(ctx, principal, "c:", "calendar-home-set");
  const { base, found } = await propfind(ctx, home, "1", "<resourcetype/><displayname/><c:supported-calendar-component-set/>");
  const all = found.filter(holdsEvents).map((xml) => {
    const url = new URL(textOf(xml, "href").replace(/\/?$/, "/"), base);
    return { url, name: textOf(xml, "displayname") || decodeURIComponent(url.pathname.split("/").at(-2) ?? "") };
  });
  if (all.length === 0) throw new Error("This account has no calendar yet.");
  const chosen = all.filter(({ name }) => !wanted || name.toLowerCase() === wanted.trim().toLowerCase());
  if (chosen.length === 0) throw new Error(`No calendar has that name. There are: ${all.map(({ name }) => name).join(", ")}.`);
  return chosen;
}

/** @param {string} xml */
function holdsEvents(xml) {
  const components = elements(xml, "supported-calendar-component-set").join("").trim();
  return elements(elements(xml, "resourcetype").join(""), "calendar").length > 0 && (!components || components.includes("VEVENT"));
}

/**
 * An instant in iCalendar's UTC form, such as 20270131T080000Z.
 * @param {number} instant
 */
export function stamp(instant) {
  return new Date(instant).toISOString().replace(/[-:]|\.\d+/g, "");
}
