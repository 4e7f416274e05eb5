#!/usr/bin/env python3
"""Install muster's hooks into each real agent, and see that each of them does its job.

`codex-daemon` is two Codex panes behind one shared daemon.
"""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from drive import Mismatch, expect
from sandbox import AGENTS, Sandbox, try_each, until

# Each may edit without asking, so only a hook can stop it.
COMMANDS = {
    "claude": "claude --permission-mode acceptEdits",
    "codex": "codex",
    "gemini": "gemini --approval-mode yolo",
    "qwen": "qwen --approval-mode auto-edit",
    "copilot": "copilot --allow-all-tools",
    "opencode": "opencode --auto",
    "pi": "pi",
}
TODO_CALLS = {
    "claude": ("TaskCreate", {"subject": "First", "description": "The first step"}),
    "codex": ("update_plan", {"plan": [{"step": "First", "status": "pending"}]}),
    "gemini": ("write_todos", {"todos": [{"description": "First", "status": "pending"}]}),
    "qwen": ("todo_write", {"todos": [{"id": "1", "content": "First", "status": "pending"}]}),
    "opencode": (
        "todowrite",
        {"todos": [{"content": "First", "status": "pending", "priority": "high"}]},
    ),
}
CHECK = "test ! -e broken.txt || { echo the build is broken; exit 1; }"


class Pane:
    def __init__(self, sandbox: Sandbox, agent: str, name: str) -> None:
        self.sandbox, self.agent, self.name = sandbox, agent, name
        sandbox.run("agent", "start", name, "--argv", COMMANDS[agent], "--timeout", "170000")
        if (agent, name) == ("codex", "first"):
            until(lambda: self.record()["agent_status"] == "blocked", "review of the new hooks")
            sandbox.result("agent", "answer", name, "--text", "Trust all and continue")
            sandbox.result("agent", "wait", name, "--until", "idle", "--until", "done")

    def record(self) -> Any:
        return self.sandbox.result("agent", "get", self.name)["agent"]

    def prompt(self, text: str) -> None:
        self.sandbox.result("agent", "prompt", self.name, text, "--queue", "--wait")

    def model_hears(self, text: str) -> None:
        log = self.sandbox.model_log(AGENTS[self.agent])
        until(lambda: text in log.read_text(), f"{text!r} at the model")

    def converse(self, reply: str) -> str:
        """Return the conversation's id."""
        self.prompt(f"say: {reply}")

        def is_from_hook() -> bool:
            printed = self.sandbox.run("agent", "last", self.name, "--json").stdout
            last = json.loads(printed or "{}").get("result", {})
            return (last.get("source"), last.get("text")) == ("hook", reply)

        until(is_from_hook, "reply from the hook", 20)
        return str(until(lambda: self.record().get("agent_session"), "conversation")["value"])

    def edit(self) -> None:
        secret, plain = (self.sandbox.project / name for name in ("secret.txt", "plain.txt"))
        self.prompt(f"write: {secret}")
        self.model_hears("secret.txt is protected")
        expect("the protected file exists", secret.exists(), False)
        self.prompt(f"write: {plain}")
        expect("an ordinary file exists", plain.exists(), True)

    def stop(self) -> None:
        broken = self.sandbox.project / "broken.txt"
        self.prompt(f"write: {broken}")
        self.model_hears("the build is broken")
        until(lambda: self.record()["work"]["verdict"] in ("failed", "needs_human"), "bad verdict")
        self.sandbox.result("agent", "wait", self.name)
        expect("the route after a refused stop", self.record()["work"]["route"], "guarded")
        broken.unlink()

    def plan(self) -> None:
        tool, arguments = TODO_CALLS.get(self.agent, (None, None))
        reply = f"tool: {tool} {json.dumps(arguments)}" if tool else "say: I will."
        self.prompt(f"Migrate the whole backend to Rust.\n{reply}")
        self.model_hears("muster routed this request as planned")
        if tool:
            until(lambda: self.record()["work"]["tasks_total"] == 1, "task from the to-do list", 20)


def prepare(sandbox: Sandbox, agent: str) -> None:
    # The launcher writes the agent's settings only where there are none yet.
    launch = [str(sandbox.bin / agent), "--version"]
    subprocess.run(launch, cwd=sandbox.project, env=sandbox.env, capture_output=True, check=True)
    # Claude Code, Codex and Qwen offer their to-do tools only on request.
    sandbox.env["AGENT_ENV"] = "CLAUDE_CODE_ENABLE_TODO_TOOLS=1"
    if agent == "codex":
        with (sandbox.home / ".codex/config.toml").open("a") as config:
            config.write("\n[tools.update_plan]\nenabled = true\n")
    if agent == "qwen":
        file = sandbox.home / ".qwen/settings.json"
        file.write_text(
            file.read_text().replace('"tools": {', '"tools": {"todoWrite": {"enabled": true}, ')
        )
    sandbox.result("integration", "install", agent, "--json")
    sandbox.result("init", "--check", CHECK, "--protect", "secret.txt", "--json")
    with (sandbox.project / "muster.toml").open("a") as settings:
        settings.write("\n[gates]\nstop_retries = 1\n")


def try_agent(sandbox: Sandbox, agent: str) -> None:
    prepare(sandbox, agent)
    sandbox.serve()
    pane = Pane(sandbox, agent, "first")
    pane.converse("Hello.")
    pane.edit()
    pane.stop()
    pane.plan()


def try_daemon(sandbox: Sandbox) -> None:
    prepare(sandbox, "codex")
    config = sandbox.home / ".codex/config.toml"
    config.write_text(config.read_text().replace("auto_start = false", "auto_start = true"))
    sandbox.serve()
    first, second = Pane(sandbox, "codex", "first"), Pane(sandbox, "codex", "second")
    theirs = second.converse("Hello.")
    running = subprocess.check_output(["ps", "-eo", "args"], text=True).splitlines()
    ours = (line for line in running if str(sandbox.home) in line)
    expect("a daemon runs", any("--managed-daemon" in line for line in ours), True)
    expect("the first pane's conversation", first.record().get("agent_session"), None)
    expect("the conversations are one", first.converse("Hello.") == theirs, False)
    second.edit()


def passes(muster: Path, case: str) -> bool:
    with Sandbox(muster) as sandbox:
        try:
            try_daemon(sandbox) if case == "codex-daemon" else try_agent(sandbox, case)
        except (Mismatch, RuntimeError, TimeoutError, subprocess.TimeoutExpired) as error:
            screens = (sandbox.run("agent", "read", name).stdout for name in ("first", "second"))
            print(f"{case}: FAILED: {error}\n{''.join(screens)}", flush=True)
            return False
    print(f"{case}: passed", flush=True)
    return True


if __name__ == "__main__":
    try_each(__doc__, [*COMMANDS, "codex-daemon"], passes)
