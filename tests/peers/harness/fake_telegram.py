"""Enough of the Telegram Bot API, on loopback, for one person's private chat with a harness."""

import itertools
import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from urllib.parse import parse_qsl

from common import Handler, Json, serve, wait_until
from scripted_model import PROMPT, ScriptedModel, end_of_turn

BOT_TOKEN = "123456789:" + "x" * 35
BOT = {"id": 123456789, "is_bot": True, "first_name": "Agent", "username": "agent_bot"}
USER = {"id": 4242, "is_bot": False, "first_name": "Owner"}
CHAT = {"id": USER["id"], "type": "private", "first_name": "Owner"}


class FakeTelegram:
    """`on_card(message)` is called, on its own thread, for each message that has buttons."""

    def __init__(self, on_card: Callable[[Json], None] = lambda message: None) -> None:
        self.on_card = on_card
        self.sent = []  # what the bot wrote: id, method, text, parse_mode, previews, buttons
        self.polled = False
        self._updates = []
        self._ids = itertools.count(1)
        self._changed = threading.Condition()
        self.url = serve(_Handler, self)

    def converse(self, child: subprocess.Popen, model: ScriptedModel, deadline: float, first: int = 1) -> list[Json]:
        """Begins each turn from `first`, unless it is woken; returns the bot's closing message of each."""
        wait_until(lambda: self.polled, child, deadline, "the gateway connected")
        replies = []
        for number in range(first, len(model.turns) + 1):

            def closing(number: int = number) -> list[Json]:
                return [m for m in self.sent if end_of_turn(number) in m["text"]]

            if number in model.woken:
                subprocess.run(model.woken[number], shell=True, stdout=sys.stderr, check=False)
            else:
                self._push(message=self._message(USER, PROMPT))
            wait_until(closing, child, deadline, f"turn {number} ended")
            time.sleep(1)  # a message sent sooner would count as interrupting the turn
            replies.append(closing()[-1])
        return replies

    def press(self, message: Json, data: str) -> None:
        self._push(
            callback_query={
                "id": str(next(self._ids)),
                "from": USER,
                "chat_instance": "1",
                "data": data,
                "message": self._message(BOT, message["text"], message["id"]),
            }
        )

    def _message(self, sender: Json, text: str, message_id: int | None = None) -> Json:
        return {
            "message_id": message_id or next(self._ids),
            "date": int(time.time()),
            "chat": CHAT,
            "from": sender,
            "text": text,
        }

    def _push(self, **update: Json) -> None:
        with self._changed:
            self._updates.append({"update_id": next(self._ids), **update})
            self._changed.notify_all()

    def call(self, method: str, params: Json) -> object:
        if method == "getMe":
            return BOT
        if method == "getChat":
            return {**CHAT, "accent_color_id": 0, "max_reaction_count": 0}
        if method == "getWebhookInfo":
            return {"url": "", "has_custom_certificate": False, "pending_update_count": 0}
        if method == "getMyCommands":
            return []
        if method == "getUpdates":

            def fresh() -> list[Json]:
                return [u for u in self._updates if u["update_id"] >= int(params.get("offset") or 0)]

            self.polled = True
            with self._changed:
                return self._changed.wait_for(fresh, timeout=1)
        if method in ("sendMessage", "editMessageText"):
            return self._record(method, params)
        return True

    def _record(self, method: str, params: Json) -> Json:
        def nested(name: str) -> Json:  # form posts carry nested objects as JSON text
            value = params.get(name) or {}
            return json.loads(value) if isinstance(value, str) else value

        message = self._message(BOT, params.get("text", ""), int(params.get("message_id") or 0))
        rows = nested("reply_markup").get("inline_keyboard", [])
        no_previews = nested("link_preview_options").get("is_disabled") or params.get("disable_web_page_preview")
        sent = {
            "id": message["message_id"],
            "method": method,
            "text": message["text"],
            "parse_mode": params.get("parse_mode"),
            "previews": not no_previews,
            "buttons": {b["text"]: b.get("callback_data") for row in rows for b in row},
        }
        self.sent.append(sent)
        if sent["buttons"]:
            threading.Thread(target=self.on_card, args=(sent,), daemon=True).start()
        return message


class _Handler(Handler):
    def do_POST(self) -> None:
        body = self.body().decode(errors="replace")
        is_json = "json" in self.headers.get("Content-Type", "")
        params = json.loads(body or "{}") if is_json else dict(parse_qsl(body))
        method = self.path.split("?")[0].rsplit("/", 1)[-1]
        self.reply(200, {"ok": True, "result": self.server.owner.call(method, params)})

    do_GET = do_POST
