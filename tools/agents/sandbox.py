#!/usr/bin/env python3
"""Real agent CLIs with no account: a scratch home, scripted models, and only loopback.

    sandbox.py [--muster PATH] [COMMAND...]

Runs COMMAND (default: a shell) in a git repository of its own. On its PATH are `muster` and the
agents, which talk to the mock models; mock_messages.py and mock_chat.py say what to prompt
them with. $MUSTER_TEST_AGENTS names the folder that install.py filled (default: target/agents).
Linux only: the sandbox is a network namespace.
"""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import json
import os
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent.parent / "target"
INSTALLED = Path(os.environ.get("MUSTER_TEST_AGENTS", TARGET / "agents"))
DEFAULT_MUSTER = TARGET / "debug" / "muster"
MODEL_APIS = {
    "messages": ("claude", "codex", "pi"),
    "chat": (
        "opencode",
        "gemini",
        "qwen",
        "copilot",
        "aider",
        "cline",
        "kilo",
        "kimi",
        "hermes",
        "omp",
        "mastracode",
        "vibe",
        "crush",
        "cn",
        "openhands",
    ),
}
AGENTS = {agent: api for api, agents in MODEL_APIS.items() for agent in agents}
# The namespace is ours alone, so any port is free.
PORTS = {"messages": 8764, "chat": 8765}
SIOCSIFFLAGS, IFF_UP = 0x8914, 1

T = TypeVar("T")


def until(check: Callable[[], T | None], what: str, seconds: float = 60) -> T:
    """Return the first true value of `check`, or raise TimeoutError naming `what`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if value := check():
            return value
        time.sleep(0.05)
    raise TimeoutError(f"no {what} within {seconds} s")


def isolate() -> None:
    """Run this program again in a new network namespace, unless it is in ours already."""
    if os.environ.get("MUSTER_TEST_ISOLATED") != "1":
        os.environ["MUSTER_TEST_ISOLATED"] = "1"
        user = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvp("unshare", ["unshare", "--net", *user, sys.executable, *sys.argv])
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        sys.exit("this network namespace has routes; unset MUSTER_TEST_ISOLATED")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Sandbox:
    """Call `isolate` first. Leaving it ends every process that was started under its home."""

    def __init__(self, muster: Path = DEFAULT_MUSTER) -> None:
        # Codex refuses a home under /tmp.
        self.home = Path(tempfile.mkdtemp(prefix="muster-", dir="/var/tmp"))
        self.project, self.bin = self.home / "project", self.home / "bin"
        for folder in (self.project, self.bin, self.home / "run"):
            folder.mkdir(mode=0o700)
        (self.bin / "muster").symlink_to(muster.resolve())
        self.env = {
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.home / "run"),
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "SHELL": "/bin/sh",
            "TERM": os.environ.get("TERM", "xterm-256color"),
            "LANG": "C.UTF-8",
        }
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        for agent in AGENTS:
            self.write_launcher(agent)

    def __enter__(self) -> Self:
        (self.project / "README.md").write_text("A project to try agents in.\n")
        for step in ("init -q -b main", "add .", "commit -q -m Start"):
            subprocess.run(["git", *step.split()], cwd=self.project, env=self.env, check=True)
        for api, port in PORTS.items():
            self.spawn(
                sys.executable,
                HERE / f"mock_{api}.py",
                "--port",
                str(port),
                "--log",
                self.model_log(api),
            )
        until(lambda: all(map(is_listening, PORTS.values())), "mock models")
        return self

    def __exit__(self, *_: object) -> None:
        mark = f"HOME={self.home}\0".encode()
        # The server and the keeper restart each other, so one pass may miss one.
        for _pass in range(3):
            for process in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError):
                    if mark in (process / "environ").read_bytes():
                        os.kill(int(process.name), signal.SIGKILL)
            time.sleep(0.1)
        shutil.rmtree(self.home, ignore_errors=True)

    def write_launcher(self, agent: str) -> None:
        """The agent's environment is empty, but for what hooks need to find the pane."""
        api = AGENTS[agent]
        path = shlex.quote(f"{INSTALLED / 'bin'}:{self.env['PATH']}")
        launcher = self.bin / agent
        launcher.write_text(
            "#!/bin/sh\n"
            "AGENT_ENV=\"${AGENT_ENV:-} $(env | grep -E '^(MUSTER|HERDR|XDG)_')\"\n"
            f"export AGENT_ENV AGENT_HOME={shlex.quote(str(self.home))}\n"
            f"export MOCK_PORT={PORTS[api]} PATH={path}\n"
            f'exec {shlex.quote(str(HERE / f"launch_{api}.sh"))} {agent} "$@"\n'
        )
        launcher.chmod(0o755)

    def model_log(self, api: str) -> Path:
        """JSON lines: what the mock model was asked, and what it did."""
        return self.home / f"{api}.jsonl"

    def model_requests(self, agent: str) -> list[str]:
        """The argument of each prompt that reached the agent's model, housekeeping aside."""
        events = self.model_events(agent)
        return [event["text"] for event in events if event["event"] in ("request", "start")]

    def model_events(self, agent: str) -> list[Any]:
        log = self.model_log(AGENTS[agent])
        events = map(json.loads, log.read_text().split("\n")[:-1]) if log.exists() else ()
        return [event for event in events if event.get("main", event.get("kind") != "side")]

    def spawn(self, *argv: str | Path) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            argv, cwd=self.project, env=self.env, stdin=quiet, stdout=quiet, stderr=quiet
        )

    def run(self, *args: str, seconds: float = 180) -> subprocess.CompletedProcess[str]:
        """Run one muster command."""
        argv = [str(self.bin / "muster"), *args]
        return subprocess.run(
            argv,
            cwd=self.project,
            env=self.env,
            input="",
            capture_output=True,
            text=True,
            timeout=seconds,
            check=False,
        )

    def result(self, *args: str) -> Any:
        """Run a muster command that must succeed, and return its `result`."""
        done = self.run(*args)
        if done.returncode:
            raise RuntimeError(f"muster {shlex.join(args)[:120]}: {done.stderr.strip()}")
        return json.loads(done.stdout)["result"]

    def serve(self) -> None:
        """Start a headless server with one workspace."""
        self.spawn(self.bin / "muster", "server")
        until(lambda: self.run("workspace", "list").returncode == 0, "server")
        self.result("workspace", "create", "--cwd", str(self.project))


def arguments(description: str | None) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=description, formatter_class=layout)
    parser.add_argument("--muster", type=Path, default=DEFAULT_MUSTER)
    return parser


def try_each(
    description: str | None, cases: list[str], passes: Callable[[Path, str], bool]
) -> None:
    """Tries the cases that the command line names, or else all, and exits with the outcome."""
    parser = arguments(description)
    parser.add_argument("cases", nargs="*", default=cases)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"{', '.join(unknown)}: the cases are {', '.join(cases)}")
    isolate()
    passed = [passes(options.muster, case) for case in options.cases]
    sys.exit(not all(passed))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    isolate()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))
    with Sandbox(options.muster) as sandbox:
        done = subprocess.run(
            options.command or ["sh"], cwd=sandbox.project, env=sandbox.env, check=False
        )
    sys.exit(done.returncode)


if __name__ == "__main__":
    main()
