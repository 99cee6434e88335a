import { MESSAGES, envelope, header, withoutEntities } from "./mail.js";

/** @typedef {import("./mail.js").Part} Part */

/** @param {{ id: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const path = `${MESSAGES}/${encodeURIComponent(input.id)}`;
  const reply = await ctx.fetch(`${path}?format=full`);
  if (!reply.ok) return reply;
  const message = await reply.json();
  const texts = [];
  for (const part of textParts(message.payload)) {
    let data = part.body?.data ?? "";
    // Gmail keeps a long body apart, as it does an attachment.
    if (part.body?.attachmentId) {
      const apart = await ctx.fetch(`${path}/attachments/${encodeURIComponent(part.body.attachmentId)}`);
      if (!apart.ok) return apart;
      data = (await apart.json()).data;
    }
    const text = decoded(data, /charset="?([\w-]+)/i.exec(header(part, "content-type") ?? "")?.[1]);
    texts.push(part.mimeType === "text/html" ? plain(text) : text.replaceAll("\r\n", "\n").trim());
  }
  return { ...envelope(message), text: texts.join("\n\n"), attachments: attachments(message.payload) };
}

/**
 * The parts that make up the body. Among alternatives, that is the first that is not empty, which is the plainest.
 * @param {Part} part @returns {Part[]}
 */
function textParts(part) {
  if (part.filename) return [];
  const inner = part.parts?.map(textParts);
  if (inner) return part.mimeType === "multipart/alternative" ? (inner.find((parts) => parts.length > 0) ?? []) : inner.flat();
  return /^text\/(plain|html)$/.test(part.mimeType ?? "") && (part.body?.data || part.body?.attachmentId) ? [part] : [];
}

/** @param {Part} part @returns {object[]} */
function attachments({ filename, mimeType, body, parts = [] }) {
  return filename ? [{ filename, mimeType, size: body?.size, attachmentId: body?.attachmentId }] : parts.flatMap(attachments);
}

/**
 * UTF-8 is tried first, since a body can be in it whatever charset its header names, and other text seldom passes for it.
 * @param {string} data @param {string | undefined} charset
 */
function decoded(data, charset) {
  const bytes = Uint8Array.fromBase64(data, { alphabet: "base64url" });
  const isSevenBit = /^iso-2022/i.test(charset ?? "");
  for (const label of isSevenBit ? [charset] : ["utf-8", charset]) {
    try {
      return new TextDecoder(label, { fatal: true }).decode(bytes);
    } catch {
      continue;
    }
  }
  return new TextDecoder("windows-1252").decode(bytes);
}

/** @param {string} html */
function plain(html) {
  const text = html
    .replace(/<(head|style|script)\b[^]*?<\/\1\s*>|<!--[^]*?-->/gi, "")
    .replace(/\s+/g, " ")
    .replace(/<a\b[^>]*?href="(https?:[^"]*)"[^>]*>(.*?)<\/a>/gi, "$2 ($1)")
    .replace(/<br\b[^>]*>|<\/(p|div|tr|li|h\d|blockquote)>/gi, "\n")
    .replace(/<\/t[dh]>/gi, " ")
    .replace(/<[/!a-z][^>]*>/gi, "");
  return withoutEntities(text).replace(/ *\n */g, "\n").replace(/\n{3,}/g, "\n\n").trim();
}
