// A real OAuth provider with dynamic registration, whose short tokens are each for one resource.
// Usage: node provider.mjs NPM_SET_DIR RESOURCE
// It prints its URL once it listens, and ends by itself after ten minutes.

import { createServer } from "node:http";
import process from "node:process";

import { load } from "./packages.mjs";

const { default: Provider, errors } = await load("oidc-provider");
const resource = process.argv[3];
const server = createServer();
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const issuer = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(issuer, {
  scopes: ["openid", "offline_access", "notes"],
  ttl: { AccessToken: 8 },
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo(_context, indicator) {
        if (indicator !== resource) throw new errors.InvalidTarget();
        return { scope: "notes", audience: resource, accessTokenFormat: "opaque" };
      },
    },
  },
});

const counts = { registrations: 0, consents: 0, refreshes: 0 };
let lastTokenEnds = 0;
provider.on("registration_create.success", () => counts.registrations++);
provider.on("access_token.saved", (token) => (lastTokenEnds = Date.now() + token.expiration * 1000));
provider.on("grant.success", (context) => (counts.refreshes += Number(context.oidc.params.grant_type === "refresh_token")));

/**
 * One page with one button, which signs the user in and grants what was asked for.
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
async function consent(request, response) {
  if (request.method === "GET") {
    return response.setHeader("content-type", "text/html").end('<form method="post"><button id="allow">Allow</button></form>');
  }
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "user", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, "notes");
  counts.consents++;
  const result = { login: { accountId: "user" }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const oauth = provider.callback();
server.on("request", async (request, response) => {
  if (request.url.startsWith("/interaction/")) return consent(request, response);
  if (request.url === "/counts") return response.end(JSON.stringify({ ...counts, liveTokens: Number(Date.now() < lastTokenEnds) }));
  if (request.url !== "/token-facts") return oauth(request, response);
  return response.end(JSON.stringify((await provider.AccessToken.find(request.headers["x-token"])) ?? null));
});
setTimeout(() => process.exit(), 600_000);
process.stdout.write(`listening ${issuer}\n`);
