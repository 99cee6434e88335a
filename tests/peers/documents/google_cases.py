"""Prints a seeded sample of inputs, each with the request that Google's own client makes of it.

Usage: google_cases.py DOCUMENT TOOLS.json. Nothing is sent.
"""

import io
import json
import random
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from googleapiclient.discovery import Resource, build_from_document, fix_method_name, key2param
from googleapiclient.http import HttpMock, MediaIoBaseUpload

SAMPLE = 25
document, tools = (json.loads(Path(path).read_text()) for path in sys.argv[1:])
service = build_from_document(json.dumps(document), http=HttpMock())


def methods(resource: dict, client: Resource) -> Iterator[tuple[str, tuple[dict, Callable]]]:
    for name, method in resource.get("methods", {}).items():
        yield method["id"], (method, getattr(client, fix_method_name(name)))
    for name, inner in resource.get("resources", {}).items():
        yield from methods(inner, getattr(client, fix_method_name(name))())


def made_up(schema: dict, method_id: str) -> object:
    schema = document["schemas"][schema["$ref"]] if "$ref" in schema else schema
    if schema.get("repeated"):
        return [made_up({**schema, "repeated": False}, method_id)] * 2
    if "enum" in schema:
        return schema["enum"][-1]
    if "pattern" in schema:
        return schema["pattern"].strip("^$").replace("[^/]+", "a b")
    if schema["type"] == "object":
        properties = schema.get("properties", {}).items()
        return {name: made_up(inner, method_id) for name, inner in properties if is_sent(inner, method_id)}
    if schema["type"] == "array":
        return [made_up(schema["items"], method_id)]
    return {"integer": int(schema.get("minimum", 1)), "number": 1.5, "boolean": True}.get(schema["type"], "a b/é&c")


def is_sent(schema: dict, method_id: str) -> bool:
    is_required = method_id in schema.get("annotations", {}).get("required", [])
    return is_required or (schema.get("type") in ("string", "boolean") and not schema.get("readOnly"))


def case(tool: dict, method: dict, call: Callable) -> dict:
    fields = tool["inputSchema"]["properties"]
    values = {name: made_up(schema, method["id"]) for name, schema in method.get("parameters", {}).items()}
    arguments = {key2param(name): value for name, value in values.items()}
    given = {}
    for name, value in values.items():
        plain = re.sub(r"\W+", "_", name)
        placed = f"{plain}_in_{method['parameters'][name]['location']}"
        given[placed if placed in fields else plain] = value
    is_upload = tool["operation"].endswith(".media")
    if is_upload:
        arguments["media_body"] = MediaIoBaseUpload(io.BytesIO(b"content"), "message/rfc822")
        given["body"] = {"text": "content"}
    elif "request" in method:
        arguments["body"] = made_up(method["request"], method["id"])
        given |= {"body": arguments["body"]} if "body" in fields else arguments["body"]
    request = call(**arguments)
    url = urlsplit(request.uri)
    query = sorted(pair for pair in parse_qsl(url.query) if pair != ("alt", "json"))
    body = "content" if is_upload else json.loads(request.body) if request.body else ""
    expected = {"method": request.method, "path": url.path, "query": query, "body": body}
    return {"operation": tool["operation"], "input": given, "request": expected}


by_id = dict(methods(document, service))
sample = random.Random(1).sample(tools, min(SAMPLE, len(tools)))
print(json.dumps({"sample": [case(tool, *by_id[tool["operation"].removesuffix(".media")]) for tool in sample]}))
