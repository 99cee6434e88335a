/** @param {{ repo?: string, state?: string, page?: number }} input @param {Context} ctx */
export default async function (input, ctx) {
  const page = input.page ?? 1;
  const query = new URLSearchParams({ state: input.state ?? "open", per_page: "50", page: String(page) });
  const reply = await ctx.fetch(`${input.repo ? `/repos/${input.repo}` : ""}/issues?${query}`);
  if (!reply.ok) return reply;
  const issues = [];
  for (const issue of await reply.json()) {
    issues.push({
      repo: issue.repository?.full_name,
      number: issue.number,
      kind: issue.pull_request ? "pull request" : "issue",
      title: issue.title,
      state: issue.state,
      author: issue.user?.login,
      labels: issue.labels?.map((/** @type {{ name: string }} */ label) => label.name),
      comments: issue.comments,
      updated: issue.updated_at,
      url: issue.html_url,
    });
  }
  return { issues, nextPage: reply.headers.get("link")?.includes('rel="next"') ? page + 1 : undefined };
}
