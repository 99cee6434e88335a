// An official TypeScript client on `graft mcp`: stdio_client.mjs PACKAGES PACKAGE REVISION PROGRAM
//
// Each line of stdin names a tool to call. It accepts every card, and prints a line of JSON for each thing that happens:
// {ready}, {card}, {result}, {tools} after the list has changed, or {error}.

import { argv, env, stdin } from "node:process";
import { createInterface } from "node:readline";

import { officialClient } from "./official_client.mjs";

const [packages, name, revision, command] = argv.slice(2);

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

const listChanged = { tools: { onChanged, debounceMs: 0 } };
const { client, Stdio } = officialClient(packages, name, revision, onCard, { listChanged });
client.onerror = (/** @type {Error} */ error) => print({ error: String(error) });
const { GRAFT_URL, GRAFT_AGENT_TOKEN } = env;
await client.connect(new Stdio({ command, args: ["mcp"], env: { GRAFT_URL, GRAFT_AGENT_TOKEN } }));
print({ ready: true });
for await (const tool of createInterface({ input: stdin })) {
  print({ result: JSON.parse((await client.callTool({ name: tool, arguments: {} })).content[0].text) });
}
await client.close();
