// An official TypeScript client on `graft mcp`: stdio_client.mjs PACKAGES PACKAGE REVISION PROGRAM
//
// Each line of stdin names a tool to call. It accepts every card, and prints a line of JSON for each thing that happens:
// {ready}, {card}, {result}, {tools} after the list has changed, or {error}.

import { createRequire } from "node:module";
import { argv, env, stdin } from "node:process";
import { createInterface } from "node:readline";

const [packages, name, revision, command] = argv.slice(2);
const require = createRequire(`${packages}/`);

/** @param {object} event */
const print = (event) => console.log(JSON.stringify(event));

/** @param {{ params: { message: string } }} request */
async function onCard({ params: { message } }) {
  print({ card: message });
  // Graft takes no quicker reply for a person's.
  await new Promise((resolve) => setTimeout(resolve, 1100));
  return { action: "accept", content: {} };
}

/**
 * @param {Error | null} error
 * @param {{ name: string }[] | null} tools
 */
const onChanged = (error, tools) => print(error ? { error: String(error) } : { tools: tools?.map((tool) => tool.name) });

const identity = { name: "test", version: "1" };
const options = { capabilities: { elicitation: { form: {} } }, listChanged: { tools: { onChanged, debounceMs: 0 } } };
let client, Transport;
if (name === "sdk") {
  client = new (require("@modelcontextprotocol/sdk/client/index.js").Client)(identity, options);
  client.setRequestHandler(require("@modelcontextprotocol/sdk/types.js").ElicitRequestSchema, onCard);
  Transport = require("@modelcontextprotocol/sdk/client/stdio.js").StdioClientTransport;
} else {
  const isStateless = revision >= "2026-07-28";
  const pin = isStateless ? { versionNegotiation: { mode: { pin: revision } } } : { supportedProtocolVersions: [revision] };
  client = new (require("@modelcontextprotocol/client").Client)(identity, { ...options, ...pin });
  client.setRequestHandler("elicitation/create", onCard);
  Transport = require("@modelcontextprotocol/client/stdio").StdioClientTransport;
}

client.onerror = (/** @type {Error} */ error) => print({ error: String(error) });
const { GRAFT_URL, GRAFT_AGENT_TOKEN } = env;
await client.connect(new Transport({ command, args: ["mcp"], env: { GRAFT_URL, GRAFT_AGENT_TOKEN } }));
print({ ready: true });
for await (const tool of createInterface({ input: stdin })) {
  print({ result: JSON.parse((await client.callTool({ name: tool, arguments: {} })).content[0].text) });
}
await client.close();
