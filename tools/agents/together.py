#!/usr/bin/env python3
"""See real agents drive muster.

codex   from its default sandbox, through MCP: the plan gate, a decision, and another agent
team    Claude Code opens two teammates as panes, and ends them
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from drive import Mismatch, expect
from safety import Pane, put_on_path
from sandbox import Sandbox, try_each, until

PLANNED = "Migrate the whole codebase to the new API in three stages, then rewrite all the tests."


def codex(pane: Pane) -> str:
    sandbox = pane.sandbox

    def turn(text: str) -> str:
        done = sandbox.result("agent", "prompt", pane.id, text, "--queue", "--wait")["agent"]
        expect(f"a dialog after {text!r}", done.get("question"), None)
        requests = [event["body"] for event in sandbox.model_events("codex") if "body" in event]
        output = json.dumps(requests[-1]["input"][-1])
        return output

    def tool(name: str, /, **arguments: Any) -> str:
        return turn(f"tool: mcp__muster__{name} {json.dumps(arguments)}")

    sandbox.result("integration", "install", "codex", "--json")
    sandbox.result("init", "--check", "true", "--json")
    sandbox.run("pane", "run", pane.id, "codex")
    until(lambda: pane.record()["agent_status"] == "blocked", "review of the new hooks")
    sandbox.result("agent", "answer", pane.id, "--text", "Trust all and continue")
    expect("the sandbox's way out", "MCP server" in turn("run: $MUSTER_BIN_PATH agent list"), True)
    expect("a ledger command that reads", "who:" in turn("run: $MUSTER_BIN_PATH next"), True)
    sandbox.run("work", "route", "planned", "--pane", pane.id)
    expect("the gate's way out", "task_add" in turn(f"{PLANNED}\nwrite: a.txt"), True)
    expect("a task", "T-0001" in tool("task_add", title="Write a.txt"), True)
    turn("Go on.\nwrite: a.txt")
    expect("the edit", (sandbox.project / "a.txt").exists(), True)
    tool("decision_open", text="Keep the old API?")
    expect("the decision", "Keep the old API?" in sandbox.run("inbox").stdout, True)
    tool("agent_start", name="mate", kind="codex")
    tool("agent_prompt", target="mate", text="Hello")
    tool("agent_wait", target="mate")
    expect("the other's reply", "OK." in tool("agent_last", target="mate"), True)
    return "passed the plan gate, opened a decision and ran another agent, with no escalation"


def team(pane: Pane) -> str:
    sandbox = pane.sandbox

    def names() -> list[str]:
        return sorted(row["name"] for row in sandbox.result("board", "--json")["rows"])

    sandbox.run("pane", "run", pane.id, "muster team --permission-mode default")
    until(lambda: pane.record()["agent_status"] == "idle", "lead")
    for name in ("alice", "bob"):
        call = {"description": "Greet", "prompt": "Hello", "name": name}
        expect("the prompt", pane.prompt(f"tool: Agent {json.dumps(call)}").stderr, "")
        until(lambda: name in names(), name)  # noqa: B023
    agents = sandbox.result("api", "call", "agent.list")["agents"]
    expect("who started them", [it.get("started_by") for it in agents], [None, pane.id, pane.id])
    for agent in agents[1:]:
        until(lambda: "OK." in sandbox.run("agent", "last", agent["pane_id"]).stdout, "reply")  # noqa: B023
    until(lambda: pane.record()["agent_status"] in ("idle", "done"), "the lead's rest")
    rows = names()
    sandbox.run("pane", "run", pane.id, "/exit")
    pane.wait_for("Exit and stop")
    pane.press("enter")
    until(lambda: len(sandbox.result("pane", "list")["panes"]) == 1 and not names(), "end")
    return f"showed as {', '.join(rows)}, and left only its own pane"


TRIALS = {"codex": (codex, "codex"), "team": (team, "claude")}


def passes(muster: Path, name: str) -> bool:
    trial, agent = TRIALS[name]
    with Sandbox(muster) as sandbox:
        put_on_path(sandbox, agent)
        pane = Pane(sandbox)
        try:
            print(f"{name}: {trial(pane)}", flush=True)
        except (Mismatch, RuntimeError, TimeoutError) as error:
            print(f"{name}: FAILED: {error}\n{pane.screen()}", flush=True)
            return False
    return True


if __name__ == "__main__":
    try_each(__doc__, list(TRIALS), passes)
