import { MESSAGES, envelope, withoutEntities } from "./mail.js";

/** @param {{ query?: string, limit?: number, pageToken?: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const query = new URLSearchParams({ q: input.query || "in:inbox", maxResults: String(input.limit ?? 10) });
  if (input.pageToken) query.set("pageToken", input.pageToken);
  const listed = await ctx.fetch(`${MESSAGES}?${query}`);
  if (!listed.ok) return listed;
  /** @type {{ messages?: { id: string }[], nextPageToken?: string }} */
  const page = await listed.json();
  const messages = [];
  for (const reply of await Promise.all((page.messages ?? []).map(({ id }) => ctx.fetch(`${MESSAGES}/${encodeURIComponent(id)}?format=metadata`)))) {
    // A message can be deleted between the two requests.
    if (reply.status === 404) continue;
    if (!reply.ok) return reply;
    const message = await reply.json();
    messages.push({ ...envelope(message), snippet: withoutEntities(message.snippet ?? "") });
  }
  return { messages, nextPageToken: page.nextPageToken };
}
