#!/usr/bin/env python3
"""Has the real Codex call an MCP tool, and prints one JSON line.

    drive_codex.py URL TOKEN TOOL JSON

It runs `codex exec` with approval `never` and full access, so no person is ever asked. Codex
reaches the server through a loopback relay. --harness-dir is a folder with Codex in its node_modules.

Printed: `client_names` (what Codex called itself), `revisions` (of MCP, in its tool calls),
`card_replies` (the action of each), `result` (the last tool result as the model saw it), `calls`,
`replies` (what the person was sent), `ok` and `error`.
"""

import json
import re
import shutil
import sys
from argparse import Namespace
from pathlib import Path

import common
from common import DriverError, Json, running, wait_until
from mcp_relay import McpRelay
from scripted_model import MODEL, PROMPT, Address, ScriptedModel

PROGRAM = "node_modules/@openai/codex/bin/codex.js"


def address(server: str) -> Address:
    """Codex offers a server's tools in the namespace mcp__<server>."""

    def locate(tool: str, arguments: Json, _offered: list[str]) -> tuple[str, Json]:
        return f"mcp__{server}.{re.sub(r'[^A-Za-z0-9_]', '_', tool)}", arguments

    return locate


def dotted(config: Json, prefix: str = "") -> list[str]:
    """Lines of TOML with dotted keys. JSON writes strings, numbers and booleans as TOML does."""
    lines = []
    for key, value in config.items():
        if isinstance(value, dict):
            lines += dotted(value, f"{prefix}{key}.")
        else:
            lines.append(f"{prefix}{key} = {json.dumps(value)}")
    return lines


def prepare(args: Namespace, home: Path, model: ScriptedModel, relay: McpRelay) -> dict[str, str]:
    """Writes Codex's home; returns its environment."""
    config = {
        "approval_policy": "never",
        "sandbox_mode": "danger-full-access",
        "model": MODEL,
        "model_provider": "local",
        "model_providers": {"local": {"name": "local", "base_url": f"{model.url}/v1", "wire_api": "responses"}},
        "mcp_servers": {
            # With `required`, the first turn waits for the server's tools.
            args.server_name: {"url": relay.url, "bearer_token_env_var": "MCP_TOKEN", "required": True}
        },
        # Nothing below bears on MCP: it keeps Codex off the network and out of side jobs.
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "features": {"apps": False, "plugins": False, "shell_snapshot": False},
    }
    file = home / ".codex" / "config.toml"
    programs = [args.harness_dir.resolve() / "node_modules" / ".bin", Path(shutil.which("node")).parent]
    common.run_setup(args, home, programs, model.url)
    written = ""
    if args.setup:  # only a model is added to its file, and the first turn still waits for the tools
        del config["mcp_servers"]
        written = file.read_text().replace("\nurl =", "\nrequired = true\nurl =")
    file.parent.mkdir(exist_ok=True)
    file.write_text("\n".join([*dotted(common.merged(config, args.config)), written]))
    return {**common.clean_env(home, Path(shutil.which("node")).parent, model.url), "MCP_TOKEN": args.token}


def execute(args: Namespace, home: Path, model: ScriptedModel, relay: McpRelay) -> list[Json]:
    argv = ["node", str(args.harness_dir.resolve() / PROGRAM), "exec", "--skip-git-repo-check", PROMPT]
    env = prepare(args, home, model, relay)
    with open(home / "reply.txt", "wb") as out, running(argv, home, env, stdout=out) as child:
        wait_until(lambda: child.poll() is not None, child, args.deadline, "Codex finished")
    if not model.turns_done:
        raise DriverError(f"Codex exited with status {child.returncode} before the script ended")
    return [{"text": (home / "reply.txt").read_text(errors="replace")}]


def main() -> int:
    p = common.parser(__doc__)
    p.add_argument("--reply-delay", type=float, default=0, metavar="SECONDS", help="hold each reply to a card")
    p.add_argument("--client-name", help="the name that the server is told in place of Codex's own")
    args = p.parse_args()
    turns = common.turns_from(args)
    if len(turns) > 1:
        p.error("Codex is driven for one turn only")
    if not (args.harness_dir / PROGRAM).exists():
        p.error(f"no Codex in {args.harness_dir}: run tests/peers/install.sh first")

    model = ScriptedModel(turns, address(args.server_name))
    relay = McpRelay(args.url, args.reply_delay, args.client_name)
    replies, error = [], None
    with common.throwaway_home(args.keep) as home:
        try:
            replies = execute(args, home, model, relay)
        except DriverError as failure:
            error = str(failure)
        return common.report(
            home,
            model,
            error,
            harness="codex",
            client_names=sorted(relay.names),
            revisions=sorted(relay.revisions),
            card_replies=relay.card_replies,
            replies=replies,
        )


if __name__ == "__main__":
    sys.exit(main())
