// Serves a schema by POST at /graphql: node graphql-server.mjs INTROSPECTION.json
// graphql-js validates each document and its variables. A valid one gets "valid" as the value of its field.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const require = createRequire(`${process.env.GRAFT_TEST_PEERS}/npm/openapi/`);
const { buildClientSchema, executeSync, getVariableValues, parse, validate } = require("graphql");

const introspection = JSON.parse(readFileSync(process.argv[2], "utf8"));
const schema = buildClientSchema(introspection.data ?? introspection, { assumeValid: true });

/** @param {{query: string, variables?: object}} request */
function answer({ query, variables }) {
  const document = parse(query);
  const errors = validate(schema, document);
  if (errors.length) return { errors };
  const [operation] = document.definitions;
  const field = operation.selectionSet.selections[0].name.value;
  if (field.startsWith("__")) return executeSync({ schema, document });
  const coerced = getVariableValues(schema, operation.variableDefinitions, variables ?? {});
  return coerced.errors ? { errors: coerced.errors } : { data: { [field]: "valid" } };
}

const server = createServer(async (request, response) => {
  if (request.method !== "POST" || request.url !== "/graphql") return response.writeHead(405).end();
  if (!request.headers.authorization) return response.writeHead(401).end();
  const body = await json(request).then(answer).catch((error) => ({ errors: [{ message: error.message }] }));
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
});
server.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
