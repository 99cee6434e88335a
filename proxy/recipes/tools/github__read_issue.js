/** @param {{ repo: string, number: number }} input @param {Context} ctx */
export default async function (input, ctx) {
  const path = `/repos/${input.repo}/issues/${input.number}`;
  const reply = await ctx.fetch(path);
  if (!reply.ok) return reply;
  const issue = await reply.json();
  const comments = [];
  for (let page = 1, hasMore = issue.comments > 0; hasMore; page++) {
    const listed = await ctx.fetch(`${path}/comments?per_page=100&page=${page}`);
    if (!listed.ok) return listed;
    for (const { user, created_at, body } of await listed.json()) comments.push({ author: user?.login, created: created_at, body });
    hasMore = listed.headers.get("link")?.includes('rel="next"') ?? false;
  }
  const { number, title, state, body, user, created_at, html_url } = issue;
  return { number, kind: issue.pull_request ? "pull request" : "issue", title, state, author: user?.login, created: created_at, url: html_url, body, comments };
}
