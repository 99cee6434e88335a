"""A loopback relay in front of an MCP endpoint, which shows what a client sends and can make it slow."""

import http.client
import json
import time
from urllib.parse import urlsplit

from common import Handler, Json, serve

# Each side of the relay sets these for itself.
OWN_HEADERS = {"host", "connection", "content-length", "transfer-encoding"}


class McpRelay:
    """Holds each reply to a card for `reply_delay` seconds. With `client_name`, the client goes by that name."""

    def __init__(self, endpoint: str, reply_delay: float, client_name: str | None) -> None:
        self.endpoint = urlsplit(endpoint)
        self.reply_delay = reply_delay
        self.client_name = client_name
        self.names = set()  # what the client called itself
        self.revisions = set()  # of its tool calls
        self.card_replies = []  # the action of each
        self.url = serve(_Handler, self) + self.endpoint.path

    def pass_on(self, message: Json, revision: str | None) -> None:
        """Notes one message of the client, and changes or delays it as asked."""
        params = message.get("params") or {}
        client = params.get("clientInfo") or params.get("_meta", {}).get("io.modelcontextprotocol/clientInfo")
        if client:
            self.names.add(client["name"])
            client["name"] = self.client_name or client["name"]
        if message.get("method") == "tools/call":
            self.revisions.add(revision)
        # A reply is a response of its own in a session, and comes with the call's retry from 2026-07-28 on.
        for reply in [message.get("result", {}), *params.get("inputResponses", {}).values()]:
            if "action" in reply:
                self.card_replies.append(reply["action"])
                time.sleep(self.reply_delay)


class _Handler(Handler):
    def do_POST(self) -> None:
        relay = self.server.owner
        body = self.body()
        if body:
            message = json.loads(body)
            relay.pass_on(message, self.headers.get("MCP-Protocol-Version"))
            body = json.dumps(message).encode()
        headers = {name: value for name, value in self.headers.items() if name.lower() not in OWN_HEADERS}
        upstream = http.client.HTTPConnection(relay.endpoint.netloc)
        try:
            upstream.request(self.command, self.path, body, headers)
            self.stream(upstream.getresponse())
        finally:
            upstream.close()

    do_GET = do_DELETE = do_POST

    def stream(self, response: http.client.HTTPResponse) -> None:
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in OWN_HEADERS:
                self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        while chunk := response.read1():
            self.wfile.write(chunk)
