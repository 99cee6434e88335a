import { answer, channelId } from "./slack.js";

/** @param {{ channel: string, text: string, thread?: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const channel = await channelId(ctx, input.channel);
  // Slack reads these three as markup, and `<!channel>` in quoted text would notify everyone.
  const text = input.text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const reply = await ctx.fetch("/chat.postMessage", {
    method: "POST",
    headers: { "content-type": "application/json; charset=utf-8" },
    body: JSON.stringify({ channel, text, thread_ts: input.thread || undefined }),
  });
  if (!reply.ok) return reply;
  return { channel, ts: (await answer(reply)).ts };
}
