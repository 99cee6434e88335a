// The MCP project's server-everything, on Streamable HTTP and on loopback alone.
// Usage: node everything.mjs NPM_SET_DIR
// It prints its URL once it listens, and ends by itself after ten minutes.

import { Server } from "node:net";
import process from "node:process";

import { load } from "./packages.mjs";

// The server has no option for its host, and would listen on every address.
const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => process.stdout.write(`listening http://127.0.0.1:${this.address().port}\n`));
};
await load("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
setTimeout(() => process.exit(), 600_000);
