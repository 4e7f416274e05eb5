"""A server in a scratch home, with a scripted agent whose turns are shell scripts."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "bench"))
from harness import Home, Terminal, until  # noqa: E402

AGENT = r"""#!/bin/sh
report() { printf '\033]7501;state=%s:app=helper\033\\' "$1"; }
report idle
while read -r _; do
    report working
    sleep 0.3
    sh ~/turn >~/turn.log 2>&1 </dev/null
    report done
done
"""
GIT_SETTINGS = "[user]\nname = t\nemail = t@example.org\n[init]\ndefaultBranch = main\n"
TOOLCHAIN_FOLDERS = {"RUSTUP_HOME": ".rustup", "CARGO_HOME": ".cargo", "GOCACHE": ".cache/go-build"}
PATIENCE_SECONDS = 600


class Session(Home):
    """Checks find their programs on the caller's PATH."""

    def __enter__(self) -> Session:
        self.env["PATH"] = f"{self.path}/bin:{os.environ['PATH']}"
        for name, usual in TOOLCHAIN_FOLDERS.items():
            self.env[name] = os.environ.get(name, str(Path.home() / usual))
        self.write(".gitconfig", GIT_SETTINGS)
        self.write("bin/helper", AGENT, 0o755)
        self.serve()
        return self

    def shell(self, folder: Path, script: str) -> str:
        done = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=self.env, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{script}: {done.stderr.strip()}")
        return done.stdout

    def start_agent(self, folder: Path, check: str) -> str:
        """Sets muster up in a repository, and returns the pane of an idle agent there."""
        done = self.run("init", "--check", check, cwd=folder)
        if done.returncode:
            raise RuntimeError(done.stderr)
        pane: str = self.json("workspace", "create", "--cwd", str(folder))["root_pane"]["pane_id"]
        self.run("pane", "run", pane, "helper")
        until(lambda: self.json("pane", "get", pane)["pane"]["agent_status"] == "idle", "agent", 60)
        return pane

    def turn(self, pane: str, script: str) -> tuple[str, str]:
        """The verdict, or its reason if it has one, and its detail."""
        self.write("turn", script + "\n")
        self.run("agent", "prompt", pane, "fix the bug", "--wait", timeout=PATIENCE_SECONDS)
        self.run("agent", "wait", pane, "--until", "settled", timeout=PATIENCE_SECONDS)
        work: dict[str, Any] = self.json("pane", "get", pane)["pane"].get("work") or {}
        return work.get("reason") or work.get("verdict", "unchecked"), work.get("detail") or ""

    def close(self, pane: str) -> None:
        self.run("workspace", "close", pane.split(":")[0])

    def accept(self, folder: Path) -> None:
        """Approves the open decision, as a person at a terminal."""
        command = 'cd "$1" && exec "$0" decision approve'
        terminal = Terminal(self, ["sh", "-c", command, self.binary, str(folder)])
        terminal.type(b"yes\r")

        def is_answered() -> bool:
            with contextlib.suppress(OSError):  # the command has ended
                terminal.drain(0.05)
            return not self.json("decision", "list", "--open", "--json", cwd=folder)["decisions"]

        until(is_answered, "approval", 60)
        terminal.close()
