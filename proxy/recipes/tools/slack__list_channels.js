import { channels } from "./slack.js";

/** @param {object} _input @param {Context} ctx */
export default async function (_input, ctx) {
  const all = await channels(ctx);
  return { channels: all.map((it) => ({ id: it.id, name: it.name, topic: it.topic?.value || undefined, private: it.is_private, joined: it.is_member })) };
}
