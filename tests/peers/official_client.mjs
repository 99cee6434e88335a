// Makes one of the official TypeScript clients, which shows cards.

import { createRequire } from "node:module";

/**
 * @param {string} packages The folder that the clients are installed in.
 * @param {string} name `sdk` or `client`.
 * @param {string} revision The revision of MCP that `client` is held to.
 * @param {(request: { params: { message: string } }) => Promise<object>} onCard
 * @param {object} [more] Further options of the client.
 */
export function officialClient(packages, name, revision, onCard, more) {
  const require = createRequire(`${packages}/`);
  const identity = { name: "test", version: "1" };
  const options = { capabilities: { elicitation: { form: {} } }, ...more };
  if (name === "sdk") {
    const sdk = (/** @type {string} */ path) => require(`@modelcontextprotocol/sdk/${path}.js`);
    const client = new (sdk("client/index").Client)(identity, options);
    client.setRequestHandler(sdk("types").ElicitRequestSchema, onCard);
    return { client, Http: sdk("client/streamableHttp").StreamableHTTPClientTransport, Stdio: sdk("client/stdio").StdioClientTransport };
  }
  const sdk = require("@modelcontextprotocol/client");
  const isStateless = revision >= "2026-07-28";
  const pin = isStateless ? { versionNegotiation: { mode: { pin: revision } } } : { supportedProtocolVersions: [revision] };
  const client = new sdk.Client(identity, { ...options, ...pin });
  client.setRequestHandler("elicitation/create", onCard);
  return { client, Http: sdk.StreamableHTTPClientTransport, Stdio: require("@modelcontextprotocol/client/stdio").StdioClientTransport };
}
