"""What the drivers share: loopback servers, the command line, a throw-away home."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class DriverError(Exception):
    """The harness could not be taken through the script."""


class Handler(BaseHTTPRequestHandler):
    """A quiet HTTP/1.1 handler. `self.server.owner` is the object it serves for."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # harnesses hang up freely
            super().handle()

    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length") or 0))

    def reply(self, status: int, payload: bytes | Json = b"", content_type: str = "application/json") -> None:
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)


def serve(handler: type[Handler], owner: object, port: int = 0) -> str:
    """Serves on loopback from a background thread; returns the base URL."""
    server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    server.owner = owner
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


class _Step(argparse.Action):
    """Keeps --then, --run, --new-turn and --woken in the order they were written."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        namespace.steps = [*namespace.steps, (option_string, values)]


def parser(description: str) -> argparse.ArgumentParser:
    p = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    p.add_argument("url", help="the MCP endpoint")
    p.add_argument("token", help="the agent's bearer token")
    p.add_argument("tool", help="the tool's name as the server lists it")
    p.add_argument("arguments", help="the tool's arguments, a JSON object")
    step = {"action": _Step, "dest": "steps", "default": []}
    p.add_argument("--then", nargs=2, metavar=("TOOL", "JSON"), help="make another call", **step)
    p.add_argument(
        "--run",
        metavar="COMMAND",
        **step,
        help="run a shell command between calls; it gets $RESULT and $LINK of the last call",
    )
    p.add_argument("--new-turn", nargs=0, help="end the turn and send another user message", **step)
    p.add_argument(
        "--woken",
        metavar="COMMAND",
        **step,
        help="end the turn, run a shell command, and wait for Graft's wake to begin the next; needs --wake",
    )
    p.add_argument(
        "--harness-dir",
        type=Path,
        default=os.environ.get("HARNESS_DIR"),
        required="HARNESS_DIR" not in os.environ,
        help="install.sh's DIR (default: $HARNESS_DIR)",
    )
    p.add_argument("--server-name", default="gate", help="the server's name in the harness's config")
    p.add_argument("--config", type=json.loads, default={}, metavar="JSON", help="merged over the harness's config")
    p.add_argument("--wake", nargs=2, metavar=("PORT", "SECRET"), help="have the gateway take Graft's wakes there")
    p.add_argument("--setup", metavar="COMMAND", help="a shell command that adds the server, in the empty home")
    p.add_argument("--deadline", type=float, default=240, help="seconds allowed for each turn")
    p.add_argument("--keep", type=Path, metavar="DIR", help="keep the home, logs and model requests in this new DIR")
    return p


def turns_from(args: argparse.Namespace) -> list[list[Json]]:
    """The command line as ScriptedModel's script: a list of turns, each a list of steps."""
    turns = [[]]
    for option, value in [("--then", (args.tool, args.arguments)), *args.steps]:
        if option == "--then":
            turns[-1].append({"tool": value[0], "arguments": json.loads(value[1])})
        elif option == "--run":
            turns[-1].append({"run": value})
        else:
            turns.append([{"woken": value}] if option == "--woken" else [])
    return turns


def merged(base: Json, extra: Json) -> Json:
    """`base` with `extra` merged in, recursively; a null in `extra` removes the key."""
    out = dict(base)
    for key, value in extra.items():
        if value is None:
            out.pop(key, None)
        elif isinstance(value, dict) and isinstance(out.get(key), dict):
            out[key] = merged(out[key], value)
        else:
            out[key] = value
    return out


@contextlib.contextmanager
def throwaway_home(keep: Path | None) -> Iterator[Path]:
    if keep:
        keep.mkdir(parents=True)
        yield keep.resolve()
    else:
        with tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as path:
            yield Path(path)


def clean_env(home: Path, bin_dir: Path, proxy: str) -> dict[str, str]:
    """An environment with none of the caller's keys, whose proxy refuses all but loopback."""
    (home / "tmp").mkdir(exist_ok=True)
    env = {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": f"{bin_dir}{os.pathsep}{os.defpath}",
        "LANG": "C.UTF-8",
        "TERM": "xterm",
        "NO_COLOR": "1",
        "DO_NOT_TRACK": "1",
    }
    for name, value in (("http_proxy", proxy), ("https_proxy", proxy), ("no_proxy", "127.0.0.1,localhost")):
        env[name] = env[name.upper()] = value
    return env


def run_setup(args: argparse.Namespace, home: Path, bin_dirs: list[Path], proxy: str) -> None:
    """Runs --setup, if it was given, with the harness's programs on the PATH."""
    if args.setup:
        env = clean_env(home, bin_dirs[0], proxy)
        env["PATH"] = os.pathsep.join([*map(str, bin_dirs), os.defpath])
        with running(["sh", "-c", args.setup], home, env) as child:
            wait_until(lambda: child.poll() is not None, child, args.deadline, "the set-up ended")
        if child.returncode:
            raise DriverError("the set-up failed")


@contextlib.contextmanager
def running(argv: list[str], home: Path, env: dict[str, str], **streams: Any) -> Iterator[subprocess.Popen]:
    """Runs a harness in a process group of its own, and ends that group afterwards."""
    with open(home / "harness.log", "ab") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **streams}
        child = subprocess.Popen(argv, cwd=home, env=env, start_new_session=True, **streams)
        try:
            yield child
        finally:
            for sig in (signal.SIGTERM, signal.SIGKILL):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, sig)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(5)


def wait_until(condition: Callable[[], object], child: subprocess.Popen, seconds: float, what: str) -> None:
    end = time.monotonic() + seconds
    while not condition():
        if child.poll() is not None and not condition():
            raise DriverError(f"the harness exited with status {child.returncode} before {what}")
        if time.monotonic() > end:
            raise DriverError(f"{seconds:g} s passed before {what}")
        time.sleep(0.05)


def report(home: Path, model: Any, error: str | None, **fields: object) -> int:
    """Prints the one JSON line; returns the exit status (0: the script ran to its end)."""
    (home / "model-requests.json").write_text(json.dumps(model.requests, indent=1))
    log = home / "harness.log"
    if error and log.exists():
        sys.stderr.write(log.read_text(errors="replace")[-3000:])
    result = model.calls[-1].get("result") if model.calls else None
    print(
        json.dumps(
            {
                "ok": not error,
                "error": error,
                **fields,
                "result": result,
                "calls": model.calls,
                "refused_hosts": sorted(model.refused_hosts),
            },
            ensure_ascii=False,
        )
    )
    return 1 if error else 0
