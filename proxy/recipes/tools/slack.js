// What the Slack tools share.

/**
 * A reply's JSON. Slack reports most failures with the status 200, so this throws on those too.
 * @param {Response} reply
 */
export async function answer(reply) {
  if (!reply.ok) throw new Error(`Slack answered ${reply.status}.`);
  const body = await reply.json();
  if (body.ok) return body;
  throw new Error(`Slack answered ${body.error}.${body.needed ? ` The token needs the scope ${body.needed}.` : ""}`);
}

/**
 * Every channel that is not archived.
 * @param {Context} ctx
 * @returns {Promise<{ id: string, name: string, is_private?: boolean, is_member?: boolean, topic?: { value: string } }[]>}
 */
export async function channels(ctx) {
  const query = new URLSearchParams({ types: "public_channel,private_channel", exclude_archived: "true", limit: "999" });
  const all = [];
  for (;;) {
    const reply = await ctx.fetch(`/conversations.list?${query}`);
    // Private channels need a scope of their own.
    if (reply.ok && query.has("types") && (await reply.clone().json()).error === "missing_scope") {
      query.delete("types");
      continue;
    }
    const page = await answer(reply);
    all.push(...page.channels);
    if (!page.response_metadata?.next_cursor) return all;
    query.set("cursor", page.response_metadata.next_cursor);
  }
}

/** @param {Context} ctx @param {string} typed An id or a name. */
export async function channelId(ctx, typed) {
  const wanted = typed.trim();
  if (/^[CDGUW](?=.*\d)[A-Z\d]{8,}$/.test(wanted)) return wanted;
  const found = (await channels(ctx)).find(({ name }) => name === wanted.replace(/^#/, "").toLowerCase());
  if (!found) throw new Error(`This token sees no channel named ${JSON.stringify(wanted)}. list_channels names those that it sees.`);
  return found.id;
}
