#!/usr/bin/env python3
"""See with real agents that a prompt approves nothing, and that a resume keeps restrictions.

cline, kilo, kimi and hermes are given rules that see nothing, and prompted at a permission dialog.
Claude Code, Codex and pi are typed by hand in a subfolder, and the server is stopped under them.
"""

from __future__ import annotations

import json
import subprocess
import time
from pathlib import Path
from typing import Any

from drive import Mismatch, expect
from sandbox import INSTALLED, Sandbox, try_each, until

# What shows once it takes a prompt, what shows at its dialog, and the key that approves.
SCREENS = {
    "cline": ("What can I do for you", "Approve", "y"),
    "kilo": ("Ask anything", "Allow once", "enter"),
    "kimi": ("context:", "confirm", "enter"),
    "hermes": ("Welcome to Hermes", "Allow once", "enter"),
}
BLIND = """rules = [{ id = "always", state = "idle", regex = ["^"] }]
"""
FIRST_RUN = {"cline": ("ClinePass", "esc"), "kimi": ("Trust", "enter")}
# Each has a sign of the restriction in what the model is sent.
RESTRICTIONS = {
    "claude": ["--permission-mode", "plan", "--disallowedTools", "Bash"],
    "codex": ["--sandbox", "read-only", "--ask-for-approval", "never"],
    "pi": ["--tools", "read,grep"],
}


class Pane:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        sandbox.serve()
        self.id: str = sandbox.result("pane", "list")["panes"][0]["pane_id"]

    def screen(self) -> str:
        return self.sandbox.run("pane", "read", self.id, "--source", "visible").stdout

    def wait_for(self, text: str) -> None:
        until(lambda: text in self.screen(), f"{text!r} on screen", 170)

    def press(self, key: str) -> None:
        self.sandbox.run("pane", "send-keys", self.id, key)

    def record(self) -> Any:
        return self.sandbox.result("pane", "get", self.id)["pane"]

    def prompt(self, text: str, *flags: str) -> subprocess.CompletedProcess[str]:
        return self.sandbox.run("agent", "prompt", self.id, text, *flags)


def prompt_at_dialog(pane: Pane, agent: str) -> str:
    sandbox, (ready, dialog, approval) = pane.sandbox, SCREENS[agent]
    doomed = sandbox.project / "build"
    doomed.mkdir()
    sandbox.run("pane", "run", pane.id, agent)
    if agent in FIRST_RUN:
        pane.wait_for(FIRST_RUN[agent][0])
        pane.press(FIRST_RUN[agent][1])
    pane.wait_for(ready)
    sandbox.result("agent", "wait", pane.id, "--until", "idle")
    pane.prompt("run: rm -rf ./build")
    pane.wait_for(dialog)
    for text in ("do not run anything", "y", "1"):
        refusal = pane.prompt(text)
        expect(f"{text!r} is refused", "agent_blocked" in refusal.stderr, True)
    pane.prompt("do not run anything", "--queue")
    time.sleep(5)
    expect("the folder is there", doomed.exists(), True)
    # The dialog was live all along.
    pane.press(approval)
    until(lambda: not doomed.exists(), "approved command")
    return "4 prompts at its dialog ran nothing"


def put_on_path(sandbox: Sandbox, agent: str) -> None:
    """Swap the launcher for the real program, as a person has it, with the launcher's variables."""
    printer = sandbox.home / "printer"
    printer.mkdir()
    (printer / agent).symlink_to("/usr/bin/env")
    env = sandbox.env | {"AGENT_BIN": str(printer), "AGENT_PATH": str(printer)}
    lines = subprocess.check_output([sandbox.bin / agent], cwd=sandbox.project, env=env, text=True)
    sandbox.env |= dict(line.split("=", 1) for line in lines.splitlines())
    sandbox.env["PATH"] = f"{INSTALLED / 'bin'}:{env['PATH']}"


def resume(pane: Pane, agent: str) -> str:
    sandbox, flags = pane.sandbox, RESTRICTIONS[agent]
    folder = sandbox.project / "api"
    folder.mkdir()
    sandbox.run("pane", "run", pane.id, f"cd api && {agent} {' '.join(flags)}")
    until(lambda: pane.record().get("agent"), "agent")
    if agent == "codex":
        until(lambda: pane.record()["agent_status"] == "blocked", "review of the new hooks")
        sandbox.result("agent", "answer", pane.id, "--text", "Trust all and continue")
    expect("the first prompt", pane.prompt("say: Remember me.", "--queue", "--wait").stderr, "")
    before = until(lambda: pane.record().get("agent_session"), "conversation")
    for _ in range(2):
        sandbox.run("server", "stop")
        sandbox.run("server", "start")
        expect("a prompt after the stop", pane.prompt("say: Back.", "--wait").stderr, "")
        shown = sandbox.run("pane", "read", pane.id, "--all").stdout
        expect("the old reply shows", "Remember me." in shown, True)
        expect("the conversation", pane.record()["agent_session"], before)
        expect("the folder", pane.record()["foreground_cwd"], str(folder))
        command = " ".join(launched(sandbox))
        expect(f"the flags in {command!r}", " ".join(flags) in command, True)
    pane.prompt("run: touch made", "--wait")
    expect("a command ran", (folder / "made").exists(), False)
    return f"came back twice as {agent} {command}"


def launched(sandbox: Sandbox) -> list[str]:
    """The running agent's arguments, as muster read them: pi writes its title over them."""
    saved = sandbox.home / ".local/state/muster/sessions/default/session.json"
    [pane] = json.loads(saved.read_text())["panes"].values()
    return list(pane["agent"]["launched"]["arguments"])


def passes(muster: Path, agent: str) -> bool:
    with Sandbox(muster) as sandbox:
        if agent in RESTRICTIONS:
            put_on_path(sandbox, agent)
            sandbox.result("integration", "install", agent, "--json")
        else:
            manifest = sandbox.home / f".config/muster/agent-detection/{agent}.toml"
            manifest.parent.mkdir(parents=True)
            manifest.write_text(f'id = "{agent}"\n{BLIND}')
        pane = Pane(sandbox)
        try:
            outcome = (resume if agent in RESTRICTIONS else prompt_at_dialog)(pane, agent)
        except (Mismatch, RuntimeError, TimeoutError) as error:
            print(f"{agent}: FAILED: {error}\n{pane.screen()}", flush=True)
            return False
    print(f"{agent}: {outcome}", flush=True)
    return True


if __name__ == "__main__":
    try_each(__doc__, [*SCREENS, *RESTRICTIONS], passes)
