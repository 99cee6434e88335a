/** @param {{ repo: string, title: string, body?: string, labels?: string[] }} input @param {Context} ctx */
export default async function (input, ctx) {
  const reply = await ctx.fetch(`/repos/${input.repo}/issues`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ title: input.title, body: input.body, labels: input.labels }),
  });
  if (!reply.ok) return reply;
  const { number, html_url } = await reply.json();
  return { number, url: html_url };
}
