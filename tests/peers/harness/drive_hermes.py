#!/usr/bin/env python3
"""Has the real Hermes Agent call an MCP tool, answers its card, and prints one JSON line.

    drive_hermes.py URL TOKEN TOOL JSON once|session|always|deny|timeout|noninteractive

A button is pressed in Hermes's Telegram gateway, run unmodified against a loopback Bot API.
`timeout` leaves the card unanswered; `noninteractive` is `hermes -z` with no terminal.

Printed: `card` (the last card's text, or null), `cards`, `result` (the last tool result as the
model saw it), `calls`, `replies` (what the person was sent), `ok` and `error`.
"""

import contextlib
import fcntl
import html
import json
import os
import pty
import re
import struct
import subprocess
import sys
import termios
import threading
import time
from argparse import Namespace
from pathlib import Path

import common
from common import DriverError, Json, running, wait_until
from fake_telegram import BOT_TOKEN, USER, FakeTelegram
from scripted_model import MODEL, PROMPT, Address, ScriptedModel, end_of_turn

BUTTONS = ("once", "session", "always", "deny")


def address(server: str) -> Address:
    """Hermes offers a tool as mcp__<server>__<tool>, or behind `tool_call` when there are many."""

    def locate(tool: str, arguments: Json, offered: list[str]) -> tuple[str, Json]:
        name = re.sub(r"[^A-Za-z0-9_]", "_", f"mcp__{server}__{tool}")
        if name not in offered and "tool_call" in offered:
            return "tool_call", {"name": name, "arguments": arguments}
        return name, arguments

    return locate


def prepare(args: Namespace, home: Path, model: ScriptedModel, telegram: FakeTelegram | None) -> dict[str, str]:
    """Writes Hermes's home; returns its environment."""
    state = home / ".hermes"
    common.run_setup(args, home, [args.harness_dir.resolve() / "hermes" / "bin"], model.url)
    (state / "cache").mkdir(parents=True, exist_ok=True)
    config = {
        "model": {
            "provider": "custom",
            "default": MODEL,
            "base_url": f"{model.url}/v1",
            "api_key": "unused",
            "context_length": 200000,
        },
        "mcp_servers": {args.server_name: {"url": args.url, "headers": {"Authorization": "Bearer ${MCP_TOKEN}"}}},
        "mcp_discovery_timeout": 15,  # the default, 1.5 s, is a race on a busy machine
        "approvals": {"timeout": args.card_timeout},
        # Nothing below bears on MCP: it keeps Hermes off the network and out of side jobs.
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "auxiliary": {"title_generation": {"enabled": False}},
        "curator": {"enabled": False},
        "lsp": {"enabled": False},
        "onboarding": {"profile_build": "off"},
        "platform_toolsets": {name: ["todo", args.server_name] for name in ("cli", "telegram", "cron")},
    }
    env = common.clean_env(home, args.harness_dir.resolve() / "hermes" / "bin", model.url)
    env.update(HERMES_HOME=str(state), HERMES_DISABLE_LAZY_INSTALLS="1", MCP_TOKEN=args.token, PYTHONUNBUFFERED="1")
    if telegram:
        # Naming a fallback address (a documentation one, never dialled) stops Hermes from looking some up.
        extra = {"base_url": f"{telegram.url}/bot", "fallback_ips": ["233.252.0.1"]}
        config["platforms"] = {"telegram": {"enabled": True, "extra": extra}}
        env.update(
            TELEGRAM_BOT_TOKEN=BOT_TOKEN,
            TELEGRAM_ALLOWED_USERS=str(USER["id"]),
            TELEGRAM_HOME_CHANNEL=str(USER["id"]),
            HERMES_TELEGRAM_DISABLE_FALLBACK_IPS="1",
        )
        env["TELEGRAM_PROXY"] = telegram.url  # the adapter would use the refusing proxy even for loopback
    if args.wake:  # at /webhooks/graft
        port, secret = args.wake
        route = {"secret": secret, "prompt": "{data.text}", "deliver": "telegram"}
        extra = {"host": "127.0.0.1", "port": int(port), "routes": {"graft": route}}
        config = common.merged(config, {"platforms": {"webhook": {"enabled": True, "extra": extra}}})
    if args.setup:  # its file is read as Hermes reads it, and only a model and a chat are added
        as_json = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))"
        written = subprocess.check_output(["python", "-c", as_json, state / "config.yaml"], env=env)
        config = common.merged(config, {"mcp_servers": None, "platform_toolsets": None})
        config = common.merged(config, json.loads(written))
    (state / "config.yaml").write_text(json.dumps(common.merged(config, args.config), indent=1))  # JSON is YAML
    # The update check and two catalogue fetches have no switch; fresh caches make Hermes skip them.
    version = next(args.harness_dir.glob("hermes/lib/*/site-packages/hermes_agent-*.dist-info")).stem.split("-")[1]
    (state / ".update_check").write_text(json.dumps({"ts": time.time(), "behind": 0, "rev": None, "ver": version}))
    (state / "models_dev_cache.json").write_text('{"none": {"models": {}}}')
    (state / "cache" / "openrouter_model_metadata.json").write_text('{"none": {}}')
    return env


def in_telegram(args: Namespace, home: Path, model: ScriptedModel, cards: list[Json]) -> list[Json]:
    def on_card(message: Json) -> None:
        text = html.unescape(re.sub(r"</?\w+>", "", message["text"]))
        cards.append({"text": text, "raw": message["text"], "buttons": list(message["buttons"])})
        time.sleep(args.press_after)
        for data in message["buttons"].values():
            if data.startswith(f"ea:{args.press}:"):
                telegram.press(message, data)

    telegram = FakeTelegram(on_card)
    with running(["hermes", "gateway", "run"], home, prepare(args, home, model, telegram)) as child:
        try:
            return telegram.converse(child, model, args.deadline)
        finally:
            (home / "telegram.json").write_text(json.dumps(telegram.sent, indent=1))


def in_terminal(args: Namespace, home: Path, model: ScriptedModel, cards: list[Json]) -> list[Json]:
    """`hermes chat` (surface cli) or `hermes chat -q` (surface query) on a pseudo-terminal."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
    raw = bytearray()

    def screen() -> str:
        return re.sub(r"\x1b\[[0-9;?]*[ -/]*[@-~]|\r", "", raw.decode(errors="replace"))

    def watch() -> None:
        with contextlib.suppress(OSError):  # raised when the terminal closes
            while chunk := os.read(master, 65536):
                raw.extend(chunk)
                for text in re.findall(r"DANGEROUS COMMAND.*?Choice \[.*?\]:", screen(), re.S)[len(cards) :]:
                    cards.append({"text": text, "raw": text, "buttons": re.findall(r"\[\w\]\w+", text)})
                    if args.press in BUTTONS:
                        time.sleep(args.press_after)
                        os.write(master, f"{args.press}\r".encode())

    argv = ["hermes", "chat", *(["--yolo"] if args.yolo else []), *(["-q", PROMPT] if args.surface == "query" else [])]
    with running(argv, home, prepare(args, home, model, None), stdin=slave, stdout=slave, stderr=slave) as child:
        threading.Thread(target=watch, daemon=True).start()
        try:
            for number in range(1, len(model.turns) + 1):
                if args.surface == "cli":
                    wait_until(lambda: "❯" in screen(), child, args.deadline, "the prompt appeared")
                    for keys in (PROMPT, "\r"):
                        time.sleep(1)  # faster, and Enter is taken as part of a paste
                        os.write(master, keys.encode())
                wait_until(lambda n=number: end_of_turn(n) in screen(), child, args.deadline, f"turn {number} ended")
        finally:
            (home / "harness.log").write_text(screen())
    return [{"text": screen()[-2000:]}]


def unattended(args: Namespace, home: Path, model: ScriptedModel, _cards: list[Json]) -> list[Json]:
    """`hermes -z` (surface oneshot) or a cron job, with no terminal. A woken turn follows in the gateway."""
    telegram = FakeTelegram() if model.woken else None
    env = prepare(args, home, model, telegram)
    commands = [["-z", PROMPT]]
    if args.surface == "cron":
        commands = [["cron", "create", "1h", PROMPT, "--name", "job"], ["cron", "run", "job"], ["cron", "tick"]]
    for command in commands:
        with running(["hermes", *command], home, env) as child:
            wait_until(lambda child=child: child.poll() is not None, child, args.deadline, "Hermes finished")
    if telegram and model.turns_done:
        with running(["hermes", "gateway", "run"], home, env) as child:
            return telegram.converse(child, model, args.deadline, first=2)
    if model.turns_done < len(model.turns):
        raise DriverError("Hermes finished before the script did")
    return [{"text": (home / "harness.log").read_text(errors="replace")[-2000:]}]


SURFACES = {
    "telegram": in_telegram,
    "cli": in_terminal,
    "query": in_terminal,
    "oneshot": unattended,
    "cron": unattended,
}


def main() -> int:
    p = common.parser(__doc__)
    p.add_argument("press", choices=[*BUTTONS, "timeout", "noninteractive"], help="how each card is answered")
    p.add_argument("--surface", choices=SURFACES, help="default: telegram, or oneshot for noninteractive")
    p.add_argument("--press-after", type=float, default=3, metavar="SECONDS", help="the person's reading time")
    p.add_argument("--card-timeout", type=int, default=60, metavar="SECONDS", help="Hermes's approvals.timeout")
    p.add_argument("--yolo", action="store_true", help="pass --yolo (surfaces cli and query)")
    args = p.parse_args()
    args.surface = args.surface or ("oneshot" if args.press == "noninteractive" else "telegram")
    turns = common.turns_from(args)
    if any(option == "--new-turn" for option, _ in args.steps) and args.surface not in ("telegram", "cli"):
        p.error("--new-turn needs the telegram or cli surface")
    if not (args.harness_dir / "hermes" / "bin" / "hermes").exists():
        p.error(f"no Hermes in {args.harness_dir}: run install.sh first")

    model = ScriptedModel(turns, address(args.server_name))
    cards, replies, error = [], [], None
    with common.throwaway_home(args.keep) as home:
        try:
            replies = SURFACES[args.surface](args, home, model, cards)
        except DriverError as failure:
            error = str(failure)
        return common.report(
            home,
            model,
            error,
            harness="hermes",
            surface=args.surface,
            card=cards[-1]["text"] if cards else None,
            cards=cards,
            replies=replies,
        )


if __name__ == "__main__":
    sys.exit(main())
