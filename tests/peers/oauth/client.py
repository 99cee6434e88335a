"""The official Python client with only the server's URL: client.py URL

It reads and prints the same lines as client.mjs.
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client


async def open_url(url: str) -> None:
    print(json.dumps({"open": url}), flush=True)


async def call_tools(client: Client, tools: list[str]) -> None:
    results = await asyncio.gather(*(client.call_tool(tool, {}) for tool in tools))
    print(json.dumps({"methods": [json.loads(result.content[0].text)["method"] for result in results]}), flush=True)


async def main(url: str) -> None:
    http = httpx2.AsyncClient(auth=BrowserAuth("python", open_url=open_url), timeout=60, trust_env=False)
    async with http, Client(streamable_http_client(url, http_client=http)) as client, asyncio.TaskGroup() as calls:
        while line := await asyncio.to_thread(sys.stdin.readline):
            calls.create_task(call_tools(client, line.split()))
        # A sign-in that nobody answers would hold up an orderly end.
        os._exit(0)


asyncio.run(main(sys.argv[1]))
