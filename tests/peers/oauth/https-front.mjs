// Puts TLS in front of a loopback port: node https-front.mjs KEY_FILE CERTIFICATE_FILE PORT
// It prints its URL once it listens, and ends by itself after ten minutes.

import { readFileSync } from "node:fs";
import { connect } from "node:net";
import process from "node:process";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";

const [key, cert, port] = process.argv.slice(2);
const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) => {
  pipeline(socket, connect(Number(port), "127.0.0.1"), socket, () => {});
});
server.listen(0, "127.0.0.1", () => process.stdout.write(`listening https://127.0.0.1:${server.address().port}\n`));
setTimeout(() => process.exit(), 600_000);
