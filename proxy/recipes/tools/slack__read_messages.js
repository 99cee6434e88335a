import { answer, channelId } from "./slack.js";

/** @typedef {{ ts: string, user?: string, username?: string, text?: string, reply_count?: number, files?: { name: string }[] }} Message */

/** @param {{ channel: string, thread?: string, limit?: number, cursor?: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const channel = await channelId(ctx, input.channel);
  const query = new URLSearchParams({ channel, limit: String(input.limit ?? 30) });
  if (input.cursor) query.set("cursor", input.cursor);
  if (input.thread) query.set("ts", input.thread);
  const page = await answer(await ctx.fetch(`/conversations.${input.thread ? "replies" : "history"}?${query}`));
  /** @type {Message[]} */
  const messages = page.messages;

  const mention = /<@(\w+)(?:\|[^>]*)?>/g;
  const ids = messages.flatMap(({ user, text = "" }) => [...(user ? [user] : []), ...[...text.matchAll(mention)].map((match) => match[1])]);
  /** @type {Map<string, string>} */
  const names = new Map();
  for (const id of new Set(ids)) {
    const reply = await ctx.fetch(`/users.info?user=${encodeURIComponent(id)}`);
    // A token that may not read users still reads messages, with ids in place of names.
    const user = reply.ok ? (await reply.json()).user : undefined;
    names.set(id, user?.real_name || user?.name || id);
  }
  const shown = messages.map(({ ts, user = "", username, text = "", reply_count, files }) => ({
    ts,
    time: new Date(Math.floor(Number(ts)) * 1000).toISOString(),
    from: names.get(user) ?? username,
    text: text.replace(mention, (_, id) => `@${names.get(id)}`).replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&"),
    replies: reply_count,
    files: files?.map(({ name }) => name),
  }));
  return { channel, messages: shown, nextCursor: page.response_metadata?.next_cursor || undefined };
}
