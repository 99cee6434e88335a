#!/usr/bin/env python3
"""Has the real OpenClaw call an MCP tool, and prints one JSON line.

    drive_openclaw.py URL TOKEN TOOL JSON

By default each turn is `openclaw agent --local`. With `--surface telegram` the gateway runs
against a loopback Bot API, and keeps its MCP session from one turn to the next.

Printed: `card` (always null: OpenClaw's own runtime takes no elicitation), `result` (the last
tool result as the model saw it), `calls`, `replies` (what the person was sent), `ok` and `error`.
"""

import json
import re
import secrets
import socket
import sys
from argparse import Namespace
from pathlib import Path

import common
from common import DriverError, Json, running, wait_until
from fake_telegram import BOT_TOKEN, USER, FakeTelegram
from scripted_model import MODEL, PROMPT, Address, ScriptedModel


def address(server: str) -> Address:
    """OpenClaw names a tool <server>__<tool>, and by default offers it only through `tool_call`."""

    def locate(tool: str, arguments: Json, offered: list[str]) -> tuple[str, Json]:
        if tool in ("tool_search", "tool_describe"):  # OpenClaw's own, to see how a tool is found
            return tool, arguments
        name = re.sub(r"[^A-Za-z0-9_-]", "-", f"{server}__{tool}")[:64]
        if name not in offered and "tool_call" in offered:
            return "tool_call", {"id": name, "args": arguments}
        return name, arguments

    return locate


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def prepare(
    args: Namespace, home: Path, model: ScriptedModel, telegram: FakeTelegram | None
) -> tuple[list[str], dict[str, str]]:
    """Writes OpenClaw's home; returns its command and its environment."""
    state = home / ".openclaw"
    root = args.harness_dir.resolve()
    common.run_setup(args, home, [root / name / "node_modules" / ".bin" for name in ("node", "openclaw")], model.url)
    state.mkdir(exist_ok=True)
    config = {
        "mcp": {
            "servers": {
                args.server_name: {
                    "url": args.url,
                    "transport": "streamable-http",
                    "headers": {"Authorization": "Bearer ${MCP_TOKEN}"},
                }
            }
        },
        "models": {
            "mode": "replace",
            "catalogRefresh": {"enabled": False},
            "providers": {
                "local": {
                    "baseUrl": f"{model.url}/v1",
                    "apiKey": "unused",
                    "api": "openai-completions",
                    "models": [{"id": MODEL, "name": MODEL, "contextWindow": args.context, "maxTokens": 4096}],
                }
            },
        },
        # Nothing below bears on MCP: it keeps OpenClaw off the network and out of side jobs.
        "agents": {
            "defaults": {
                "model": {"primary": f"local/{MODEL}"},
                "workspace": str(home / "workspace"),
                "skipBootstrap": True,
                "heartbeat": {"every": "0m"},
            }
        },
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "browser": {"enabled": False},
        "cron": {"enabled": False},
        "logging": {"file": str(home / "openclaw.log")},
        "plugins": {"allow": ["telegram"], "slots": {"memory": "none"}},
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": free_port(),
            "controlUi": {"enabled": False},
            "auth": {"mode": "token", "token": secrets.token_hex(16)},
        },
    }
    if telegram:
        config["channels"] = {
            "telegram": {
                "enabled": True,
                "botToken": BOT_TOKEN,
                "apiRoot": telegram.url,
                "dmPolicy": "allowlist",
                "allowFrom": [str(USER["id"])],
            }
        }
    if args.wake:  # at /hooks/wake
        port, secret = args.wake
        config["gateway"]["port"] = int(port)
        config["hooks"] = {"enabled": True, "token": secret}
    if args.setup:  # only a model and a chat are added to its file
        config = common.merged({**config, "mcp": {}}, json.loads((state / "openclaw.json").read_text()))
    (state / "openclaw.json").write_text(json.dumps(common.merged(config, args.config), indent=1))
    env = common.clean_env(home, root / "node" / "node_modules" / ".bin", model.url)
    env.update(
        MCP_TOKEN=args.token,
        OPENCLAW_STATE_DIR=str(state),
        OPENCLAW_OFFLINE="1",
        OPENCLAW_NO_AUTO_UPDATE="1",
        OPENCLAW_DISABLE_BONJOUR="1",
        OPENCLAW_NO_RESPAWN="1",
        NODE_COMPILE_CACHE=str(root / "openclaw" / "compile-cache"),
    )
    return ["node", str(root / "openclaw" / "node_modules" / "openclaw" / "openclaw.mjs")], env


def in_telegram(args: Namespace, home: Path, model: ScriptedModel) -> list[Json]:
    telegram = FakeTelegram()
    openclaw, env = prepare(args, home, model, telegram)
    with running([*openclaw, "gateway", "run"], home, env) as child:
        try:
            return telegram.converse(child, model, args.deadline)
        finally:
            (home / "telegram.json").write_text(json.dumps(telegram.sent, indent=1))


def locally(args: Namespace, home: Path, model: ScriptedModel) -> list[Json]:
    openclaw, env = prepare(args, home, model, None)
    argv = [*openclaw, "agent", "--local", "--session-id", "driver", "--message", PROMPT]
    replies = []
    for number in range(1, len(model.turns) + 1):
        with open(home / "reply.txt", "wb") as out, running(argv, home, env, stdout=out) as child:
            wait_until(lambda child=child: child.poll() is not None, child, args.deadline, f"turn {number} ended")
        if model.turns_done < number:
            raise DriverError(f"OpenClaw exited with status {child.returncode} before turn {number} ended")
        replies.append({"text": (home / "reply.txt").read_text(errors="replace")})
    return replies


SURFACES = {"local": locally, "telegram": in_telegram}


def main() -> int:
    p = common.parser(__doc__)
    p.add_argument("--surface", choices=SURFACES, default="local")
    p.add_argument("--context", type=int, default=200000, help="the model's context, in tokens")
    args = p.parse_args()
    if not (args.harness_dir / "openclaw" / "node_modules" / "openclaw").exists():
        p.error(f"no OpenClaw in {args.harness_dir}: run install.sh first")

    model = ScriptedModel(common.turns_from(args), address(args.server_name))
    replies, error = [], None
    with common.throwaway_home(args.keep) as home:
        try:
            replies = SURFACES[args.surface](args, home, model)
        except DriverError as failure:
            error = str(failure)
        return common.report(home, model, error, harness="openclaw", surface=args.surface, card=None, replies=replies)


if __name__ == "__main__":
    sys.exit(main())
