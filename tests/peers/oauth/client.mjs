// A client that has only the server's URL: client.mjs MCP_PACKAGES MCP_REMOTE_PACKAGES sdk|client|mcp-remote URL
//
// It prints {open} with each address that it would open in a browser. Each line of stdin names tools, which it calls
// at the same time, and it prints {methods} with what the vendor saw, or {error}. It ends with its stdin.

import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import process from "node:process";
import { createInterface } from "node:readline";

const [packages, remotePackages, name, url] = process.argv.slice(2);
const require = createRequire(`${packages}/`);
const identity = { name: "test", version: "1" };
const sdk = { ...require("@modelcontextprotocol/sdk/client/index.js"), ...require("@modelcontextprotocol/sdk/client/streamableHttp.js") };

/** @param {object} message */
function print(message) {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

async function connectDirectly() {
  const { Client, StreamableHTTPClientTransport } = name === "sdk" ? sdk : require("@modelcontextprotocol/client");
  const callback = createServer((_, response) => response.end("Signed in")).listen(0, "127.0.0.1");
  await once(callback, "listening");
  const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;
  const saved = new Map();
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: name, redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"] },
    redirectToAuthorization: (/** @type {URL} */ open) => print({ open }),
    invalidateCredentials: () => saved.delete("tokens"),
  };
  for (const key of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
    authProvider[key] = () => saved.get(key);
    authProvider[`save${key[0].toUpperCase()}${key.slice(1)}`] = (/** @type {unknown} */ value) => saved.set(key, value);
  }
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const options = name === "sdk" ? {} : { versionNegotiation: { mode: { pin: "2026-07-28" } } };
  const returned = once(callback, "request");
  const first = transport();
  // The first try fails, once it has sent the user to the browser.
  await new Client(identity, options).connect(first).catch((/** @type {Error} */ error) => {
    if (!saved.has("codeVerifier")) throw error;
  });
  const answer = new URL((await returned)[0].url, redirectUrl).searchParams;
  await first.finishAuth(name === "sdk" ? answer.get("code") : answer);
  const client = new Client(identity, options);
  await client.connect(transport());
  return client;
}

async function connectThroughBridge() {
  const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
  const args = [`${remotePackages}/node_modules/mcp-remote/dist/proxy.js`, url];
  // The test's browser opens the address, so the bridge is given one that does nothing.
  const transport = new StdioClientTransport({ command: process.execPath, args, env: { BROWSER: "true" }, stderr: "pipe" });
  createInterface({ input: transport.stderr }).on("line", (line) => {
    if (line.startsWith(new URL("/oauth/authorize?", url).href)) print({ open: line });
  });
  const client = new sdk.Client(identity);
  await client.connect(transport);
  return client;
}

const connecting = name === "mcp-remote" ? connectThroughBridge() : connectDirectly();

/** @param {string} tool @returns {Promise<string>} */
async function call(tool) {
  const [vendor, name] = tool.split("__");
  const send = async () => (await connecting).callTool({ name: "run_tool", arguments: { vendor, name } });
  const { content } = await send().catch((/** @type {Error} */ error) => {
    // The first SDK gives up on a call whose 401 arrives just after another call's refresh.
    if (error.message.includes("401 after successful authentication")) return send();
    throw error;
  });
  return JSON.parse(content[0].text).method;
}

for await (const line of createInterface({ input: process.stdin })) {
  Promise.all(line.split(" ").map(call)).then(
    (methods) => print({ methods }),
    (error) => print({ error: String(error) }),
  );
}
await (await connecting).close();
process.exit();
