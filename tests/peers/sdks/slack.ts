import { WebClient } from "@slack/web-api";

export default async function (input: Input, ctx: Context) {
  const slack = new WebClient(ctx.proxyKey, { slackApiUrl: ctx.proxyBase() });
  const posted = await slack.chat.postMessage({ channel: "C1", text: input.text });
  return { id: posted.ts };
}
