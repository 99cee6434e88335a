// An MCP server on the official SDK, with sessions, which takes only its provider's tokens for itself.
// Usage: node notes.mjs NPM_SET_DIR PORT ISSUER DESCRIPTION_OF_ADD_NOTE
// It prints its URL once it listens, and ends by itself after ten minutes.

import { randomUUID } from "node:crypto";
import process from "node:process";

import { load } from "./packages.mjs";

const sdk = (/** @type {string} */ path) => load(`@modelcontextprotocol/sdk/server/${path}.js`);
const { McpServer } = await sdk("mcp");
const { StreamableHTTPServerTransport } = await sdk("streamableHttp");
const { createMcpExpressApp } = await sdk("express");
const { InvalidTokenError } = await sdk("auth/errors");
const { requireBearerAuth } = await sdk("auth/middleware/bearerAuth");
const { metadataHandler } = await sdk("auth/handlers/metadata");
const { z } = await load("zod");

const [port, issuer, description] = process.argv.slice(3);
const origin = `http://127.0.0.1:${port}`;
const resource = `${origin}/mcp`;
const notes = [];
const transports = new Map();

async function openSession() {
  const server = new McpServer({ name: "notes", version: "1" });
  const listing = { description: "Lists the notes.", outputSchema: { notes: z.array(z.string()) }, annotations: { readOnlyHint: true } };
  server.registerTool("listNotes", listing, () => ({
    content: [{ type: "text", text: JSON.stringify({ notes }) }],
    structuredContent: { notes },
  }));
  server.registerTool("addNote", { description, inputSchema: { text: z.string() } }, ({ text }) => ({
    content: [{ type: "text", text: `There are ${notes.push(text)} notes.` }],
  }));
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => transports.set(id, transport),
  });
  await server.connect(transport);
  return transport;
}

/** @param {string} token */
async function verifyAccessToken(token) {
  const facts = await (await fetch(`${issuer}/token-facts`, { headers: { "x-token": token } })).json();
  if (facts?.aud !== resource) throw new InvalidTokenError("The token is not for this server");
  return { token, clientId: facts.clientId, scopes: facts.scope.split(" "), expiresAt: facts.exp };
}

const app = createMcpExpressApp();
app.use("/about", metadataHandler({ resource, authorization_servers: [issuer], scopes_supported: ["notes"] }));
const withToken = requireBearerAuth({ verifier: { verifyAccessToken }, requiredScopes: ["notes"], resourceMetadataUrl: `${origin}/about` });
app.all("/mcp", withToken, async (request, response) => {
  const id = request.headers["mcp-session-id"];
  const transport = id ? transports.get(id) : await openSession();
  return transport ? transport.handleRequest(request, response, request.body) : response.sendStatus(404);
});
app.listen(Number(port), "127.0.0.1", () => process.stdout.write(`listening ${origin}\n`));
setTimeout(() => process.exit(), 600_000);
