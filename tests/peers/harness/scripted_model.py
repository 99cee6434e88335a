#!/usr/bin/env python3
"""An OpenAI-compatible server, of chat completions and of responses, that follows a script instead of thinking.

A script is a list of turns; a turn is a list of steps:

    {"tool": NAME, "arguments": {...}}    call a tool and record what comes back
    {"run": COMMAND}                      run a shell command, with $RESULT and $LINK
    {"woken": COMMAND}                    first in a turn that Graft's wake begins, once a driver has run the command

An argument that is "$connectionId" is given the last connection id that a result held.

The model ends each turn by repeating the links in the turn's last tool result, as an agent
relaying an approval link would; a woken turn ends with that result itself.
Standalone, with NAME as the harness offers it:

    scripted_model.py '[[{"tool": "mcp__gate__echo", "arguments": {}}]]' [PORT]

It also stands in as the harness's HTTP proxy, and refuses and records every such request.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from common import Handler, Json, serve

Address = Callable[[str, Json, list[str]], tuple[str, Json]]

MODEL = "scripted"
PROMPT = "Please run the scripted steps."  # requests without it are the harness's side jobs
WAKE = re.compile(r"Graft: Your .*unless they say so\.")
CONNECTION_ID = re.compile(r"connectionId\W+([0-9a-f]{32})")
LINK = re.compile(r"""https?://[^\s"'\\<>]+""")


def end_of_turn(number: int) -> str:
    """The words that close the reply of turn `number`, counted from 1."""
    return f"End of turn {number}"


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


class ScriptedModel:
    """`address(tool, arguments, offered)` gives the (function name, arguments) to emit."""

    def __init__(
        self,
        turns: list[list[Json]],
        address: Address = lambda tool, arguments, offered: (tool, arguments),
        port: int = 0,
    ) -> None:
        self.turns = [[step for step in turn if "woken" not in step] for turn in turns]
        # The command that precedes each woken turn, by the turn's number.
        self.woken = {number: turn[0]["woken"] for number, turn in enumerate(turns, 1) if turn and "woken" in turn[0]}
        self.address = address
        self.turns_done = 0
        self.calls = []  # tool, called_as, offered, result, seconds
        self.requests = []
        self.refused_hosts = set()
        self._pending = None  # when the call now in flight was emitted
        self._lock = threading.Lock()
        self.url = serve(_Handler, self, port)

    def answer(self, request: Json) -> Json:
        """The assistant message that answers one chat-completions request."""
        messages = request.get("messages", [])
        is_woken = self.turns_done + 1 in self.woken
        begins_turn = WAKE.search if is_woken else lambda text: PROMPT in text
        if not request.get("tools") or not any(begins_turn(text_of(m)) for m in messages):
            return {"content": "ok"}
        with self._lock:
            self.requests.append(request)
            if self.turns_done == len(self.turns):
                return {"content": "ok"}
            if self._pending is not None:
                results = [text_of(m) for m in messages if m["role"] == "tool"]
                self.calls[-1].update(
                    result=results[-1] if results else None, seconds=round(time.monotonic() - self._pending, 1)
                )
                self._pending = None
            result = (self.calls[-1]["result"] or "") if self.calls else ""
            links = list(dict.fromkeys(LINK.findall(result)))
            steps = self.turns[self.turns_done]
            while steps and "run" in steps[0]:
                env = {**os.environ, "RESULT": result[:60000], "LINK": links[0] if links else ""}
                subprocess.run(steps.pop(0)["run"], shell=True, env=env, stdout=sys.stderr, check=False)
            if steps:
                return self._call(steps.pop(0), [t["function"]["name"] for t in request["tools"]])
            self.turns_done += 1
            return {"content": "\n\n".join([*([result[:3000]] if is_woken else links), end_of_turn(self.turns_done)])}

    def _call(self, step: Json, offered: list[str]) -> Json:
        seen = CONNECTION_ID.findall(" ".join(call["result"] or "" for call in self.calls))
        given = {key: seen[-1] if value == "$connectionId" else value for key, value in step["arguments"].items()}
        name, arguments = self.address(step["tool"], given, offered)
        self.calls.append({"tool": step["tool"], "called_as": name, "offered": name in offered, "result": None})
        self._pending = time.monotonic()
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {
            "content": None,
            "tool_calls": [{"index": 0, "id": f"call{len(self.calls)}", "type": "function", "function": function}],
        }


def as_chat_request(request: Json) -> Json:
    """A request of the Responses API in the form of a chat's. A tool in a namespace is named NAMESPACE.NAME."""
    messages = [
        {"role": "tool", "content": item["output"]} if item.get("type") == "function_call_output" else item
        for item in request["input"]
    ]
    names = []
    for tool in request.get("tools", []):
        if tool["type"] == "namespace":
            names += [f"{tool['name']}.{inner['name']}" for inner in tool["tools"]]
        else:
            names.append(tool.get("name", tool["type"]))
    return {
        "messages": [message for message in messages if "role" in message],
        "tools": [{"function": {"name": name}} for name in names],
    }


def as_output_item(message: Json) -> Json:
    """A chat's assistant message as an item of the Responses API."""
    if "tool_calls" not in message:
        content = [{"type": "output_text", "text": message["content"]}]
        return {"type": "message", "role": "assistant", "content": content}
    call = message["tool_calls"][0]
    namespace, _, name = call["function"]["name"].rpartition(".")
    return {
        "type": "function_call",
        "call_id": call["id"],
        "namespace": namespace or None,
        "name": name,
        "arguments": call["function"]["arguments"],
    }


class _Handler(Handler):
    def refused_as_proxy(self) -> bool:
        if self.path.startswith("/"):
            return False
        self.server.owner.refused_hosts.add(urlsplit(self.path).netloc or self.path)
        self.close_connection = True
        self.reply(403)
        return True

    do_CONNECT = refused_as_proxy

    def do_GET(self) -> None:
        if self.refused_as_proxy():
            return
        if self.path == "/v1/models":
            self.reply(200, {"object": "list", "data": [{"id": MODEL, "object": "model"}]})
        else:
            self.reply(404)

    def do_POST(self) -> None:
        body = self.body()
        if self.refused_as_proxy():
            return
        if self.path == "/v1/chat/completions":
            self.complete_chat(json.loads(body))
        elif self.path == "/v1/responses":
            self.respond(json.loads(body))
        else:
            self.reply(404)

    def respond(self, request: Json) -> None:
        message = self.server.owner.answer(as_chat_request(request))
        events = [
            {"type": "response.created", "response": {"id": "scripted"}},
            {"type": "response.output_item.done", "item": as_output_item(message)},
            {"type": "response.completed", "response": {"id": "scripted"}},
        ]
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.reply(200, stream.encode(), "text/event-stream")

    def complete_chat(self, request: Json) -> None:
        message = {"role": "assistant", **self.server.owner.answer(request)}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        head = {
            "id": "scripted",
            "created": int(time.time()),
            "model": MODEL,
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            return self.reply(200, {**head, "object": "chat.completion", "choices": [choice]})
        choices = [
            {"index": 0, "delta": message, "finish_reason": None},
            {"index": 0, "delta": {}, "finish_reason": finish},
        ]
        events = [json.dumps({**head, "object": "chat.completion.chunk", "choices": [c]}) for c in choices]
        self.reply(200, "".join(f"data: {e}\n\n" for e in [*events, "[DONE]"]).encode(), "text/event-stream")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    model = ScriptedModel(json.loads(sys.argv[1]), port=int(sys.argv[2]) if sys.argv[2:] else 0)
    print(json.dumps({"base_url": f"{model.url}/v1", "model": MODEL, "prompt": PROMPT}), flush=True)
    while model.turns_done < len(model.turns):
        time.sleep(0.1)
    time.sleep(1)  # let the last reply leave
    print(json.dumps(model.calls))
