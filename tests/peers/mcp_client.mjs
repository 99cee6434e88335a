// A read, a card and a link with an official TypeScript client: mcp_client.mjs PACKAGES PACKAGE REVISION URL TOKEN
//
// It accepts the card of acme__create, cancels that of acme__delete, and prints what it saw as JSON.

import { argv } from "node:process";

import { officialClient } from "./official_client.mjs";

const [packages, name, revision, url, token] = argv.slice(2);

/** @type {string[]} */
const cards = [];

/** @param {{ params: { message: string } }} request */
async function onCard({ params: { message } }) {
  cards.push(message);
  // Graft takes no quicker reply for a person's.
  await new Promise((resolve) => setTimeout(resolve, 1100));
  return message.includes("acme__create") ? { action: "accept", content: {} } : { action: "cancel" };
}

const { client, Http } = officialClient(packages, name, revision, onCard);

/** @type {string[]} */
const errors = [];
client.onerror = (/** @type {Error} */ error) => errors.push(String(error));
const transport = new Http(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } });
await client.connect(transport);
const tools = (await client.listTools()).tools.map((/** @type {{ name: string }} */ tool) => tool.name);
const results = [];
for (const tool of ["acme__list", "acme__create", "acme__delete"]) {
  results.push(JSON.parse((await client.callTool({ name: tool, arguments: {} })).content[0].text));
}
console.log(JSON.stringify({ revision: transport.protocolVersion, tools, cards, results, errors }));
await client.close();
