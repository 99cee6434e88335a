/** @param {{ url: string }} input @param {Context} ctx */
export default async function (input, ctx) {
  const { host, pathname } = new URL(input.url);
  // These files are served outside the API's base path, so its document has no operation for them.
  if (!/\/(attachments\/[^/]+|releases\/download\/.+)$/.test(pathname)) {
    throw new Error("That is not the browser_download_url of a release's or an issue's file.");
  }
  return ctx.fetch(pathname, { host });
}
