// What the Gmail tools share.

/**
 * @typedef {object} Part
 * @property {string} [mimeType]
 * @property {string} [filename]
 * @property {{ name: string, value: string }[]} [headers]
 * @property {{ data?: string, attachmentId?: string, size?: number }} [body]
 * @property {Part[]} [parts]
 */

export const MESSAGES = "/gmail/v1/users/me/messages";

/** @param {Part | undefined} part @param {string} wanted In lower case. */
export function header(part, wanted) {
  return part?.headers?.find(({ name }) => name.toLowerCase() === wanted)?.value;
}

/** @param {{ id: string, threadId: string, labelIds?: string[], payload?: Part }} message */
export function envelope({ id, threadId, labelIds, payload }) {
  const [from, to, cc, subject, date] = ["from", "to", "cc", "subject", "date"].map((name) => header(payload, name));
  return { id, threadId, from, to, cc, subject, date, unread: labelIds?.includes("UNREAD") ?? false };
}

/**
 * Decodes numeric character references and the most common named ones.
 * @param {string} html
 */
export function withoutEntities(html) {
  /** @type {Map<string, string>} */
  const named = new Map(Object.entries({ lt: "<", gt: ">", amp: "&", quot: '"', apos: "'", nbsp: " ", zwnj: "", rsquo: "’", lsquo: "‘", rdquo: "”", ldquo: "“", ndash: "–", mdash: "—", hellip: "…", euro: "€", pound: "£", copy: "©" }));
  return html.replace(/&(#x?)?(\w+);/gi, (all, mark, code) => {
    const point = parseInt(code, mark === "#" ? 10 : 16);
    if (!mark) return named.get(code) ?? all;
    return point <= 0x10ffff ? String.fromCodePoint(point) : all;
  });
}
