"""A read, a card and a link with the official Python client: mcp_client.py MODE URL TOKEN

It accepts the card of acme__create, cancels that of acme__delete, and prints what it saw as JSON.
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client


async def main(mode: str, url: str, token: str) -> None:
    cards: list[str] = []

    async def on_card(_context: object, card: types.ElicitRequestFormParams) -> types.ElicitResult:
        cards.append(card.message)
        # Graft takes no quicker reply for a person's.
        await asyncio.sleep(1.1)
        return types.ElicitResult(action="accept" if "acme__create" in card.message else "cancel")

    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
    transport = streamable_http_client(url, http_client=http)
    async with http, Client(transport, mode=mode, elicitation_callback=on_card) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        names = ("acme__list", "acme__create", "acme__delete")
        results = [json.loads((await client.call_tool(name, {})).content[0].text) for name in names]
        seen = {"revision": client.protocol_version, "tools": tools, "cards": cards, "results": results, "errors": []}
        print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
