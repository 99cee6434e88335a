import { MESSAGES, header } from "./mail.js";

/** @param {{ to: string[], cc?: string[], bcc?: string[], subject: string, text: string, inReplyTo?: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const recipients = Object.entries({ To: input.to, Cc: input.cc, Bcc: input.bcc });
  const lines = recipients.flatMap(([name, list]) => (list?.length ? `${name}: ${list.map(mailbox).join(",\r\n ")}` : []));
  lines.push(`Subject: ${encoded(input.subject)}`);
  let threadId;
  if (input.inReplyTo) {
    const reply = await ctx.fetch(`${MESSAGES}/${encodeURIComponent(input.inReplyTo)}?format=metadata`);
    if (!reply.ok) return reply;
    const original = await reply.json();
    threadId = original.threadId;
    const [earlier, own] = ["references", "message-id"].map((name) => header(original.payload, name)?.match(/<[!-;=?-~]+>/g) ?? []);
    if (own[0]) lines.push(`In-Reply-To: ${own[0]}`, `References: ${[...earlier, own[0]].join("\r\n ")}`);
  }
  const body = bytes(input.text.replace(/\r\n?|\n/g, "\r\n")).toBase64().replace(/.{76}/g, "$&\r\n");
  lines.push("MIME-Version: 1.0", "Content-Type: text/plain; charset=utf-8", "Content-Transfer-Encoding: base64", "", body);
  return ctx.fetch(`${MESSAGES}/send`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ raw: bytes(lines.join("\r\n")).toBase64({ alphabet: "base64url" }), threadId }),
  });
}

/**
 * One address with its name, if it has one. Anything else is refused, so that no recipient can hide in another.
 * @param {string} typed
 */
function mailbox(typed) {
  const [, name = "", address = typed.trim()] = /^\s*"?([^<>@]*?)"?\s*<([^<>]*)>\s*$/.exec(typed) ?? [];
  if (!/^[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+$/.test(address)) throw new Error(`${JSON.stringify(typed)} is not one email address.`);
  if (!name) return address;
  return `${isPlain(name) ? `"${name.replace(/["\\]/g, "\\$&")}"` : encoded(name)} <${address}>`;
}

/**
 * A header's text on one logical line (https://www.rfc-editor.org/rfc/rfc2047#section-2).
 * @param {string} typed
 */
function encoded(typed) {
  const text = typed.replace(/\s+/g, " ").trim();
  if (isPlain(text)) return text;
  return (text.match(/[^]{1,10}/gu) ?? []).map((piece) => `=?UTF-8?B?${bytes(piece).toBase64()}?=`).join("\r\n ");
}

/** @param {string} text */
function isPlain(text) {
  return /^[ -~]{0,900}$/.test(text) && !text.includes("=?");
}

/** @param {string} text */
function bytes(text) {
  return new TextEncoder().encode(text);
}
