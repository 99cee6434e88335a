/** @param {{ repo: string, path?: string, ref?: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const path = (input.path ?? "").split("/").filter((name) => name && name !== ".").map(encodeURIComponent).join("/");
  const query = input.ref ? `?ref=${encodeURIComponent(input.ref)}` : "";
  const reply = await ctx.fetch(`/repos/${input.repo}/contents/${path}${query}`);
  if (!reply.ok) return reply;
  const found = await reply.json();
  if (Array.isArray(found)) return { entries: found.map(({ path, type, size }) => ({ path, type, size })) };
  // GitHub leaves out the content of a file over 1 MB, and a submodule has none.
  if (found.encoding !== "base64") throw new Error(`${found.path} is too large to read here, or is not a file. It is at ${found.html_url}`);
  try {
    return { path: found.path, sha: found.sha, text: new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.fromBase64(found.content)) };
  } catch {
    throw new Error(`${found.path} is not UTF-8 text. It is at ${found.html_url}`);
  }
}
