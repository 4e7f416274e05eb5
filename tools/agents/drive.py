#!/usr/bin/env python3
"""Start each real agent in muster, prompt it many times, read it back, and answer its dialog.

The model's own log says whether a prompt was lost or doubled.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any

from record import HABITS
from sandbox import AGENTS, Sandbox, arguments, isolate, until

NAME = "agent"
FILLER = "".join(f"Line {n} of a long prompt, which changes nothing.\n" for n in range(45))


class Mismatch(Exception):
    pass


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise Mismatch(f"{what}: expected {wanted!r}, got {got!r}")


def prompt(sandbox: Sandbox, text: str, *flags: str) -> Any:
    return sandbox.result("agent", "prompt", NAME, text, *flags)["agent"]


def converse(sandbox: Sandbox, agent: str, count: int) -> None:
    """Every fifth prompt is 2 KB long. The last three are queued at once."""
    replies = [f"Reply number {n}." for n in range(1, count + 1)]
    for n, reply in enumerate(replies, 1):
        text = (FILLER if n % 5 == 0 else "") + f"say: {reply}"
        if count - 3 < n < count:
            prompt(sandbox, text, "--queue")
            continue
        prompt(sandbox, text, "--wait", *(["--queue"] if n == count else []))
        expect("the last reply", sandbox.run("agent", "last", NAME).stdout.strip(), reply)
    expect("what reached the model", sandbox.model_requests(agent), replies)


def approve(sandbox: Sandbox, agent: str) -> None:
    made = sandbox.project / "outcome"
    keyword = "escalate" if agent == "codex" else "run"
    asking = prompt(sandbox, f"{keyword}: rm -rf ./build; touch {made.name}", "--wait")
    expect("the status at a dialog", asking["agent_status"], "blocked")
    refusal = sandbox.run("agent", "prompt", NAME, "do not run anything")
    expect("a prompt is refused there", "agent_blocked" in refusal.stderr, True)
    expect("the command ran unapproved", made.exists(), False)
    sandbox.result("agent", "answer", NAME, "1")
    until(made.exists, "approved command")
    if agent != "aider":  # It asks on.
        settled = sandbox.result("agent", "wait", NAME, "--until", "settled")["agent"]
        work = settled["work"]
        expect(f"the verdict ({work.get('detail')})", work["verdict"], "verified")


def start(sandbox: Sandbox, agent: str) -> None:
    """The launchers get most agents past their first run, and a person's keys the others."""
    argv = "claude --permission-mode manual" if agent == "claude" else agent
    started = sandbox.run("agent", "start", NAME, "--argv", argv, "--timeout", "170000")
    if started.returncode and "agent_not_ready" not in started.stderr:
        raise RuntimeError(started.stderr)
    for words, keys in HABITS[agent].start_up:
        if words:
            until(lambda: words in sandbox.run("agent", "read", NAME).stdout, words)  # noqa: B023
            sandbox.result("agent", "wait", NAME, "--until", "blocked", "--timeout", "9000")
            for key in keys.lower().split():
                time.sleep(0.5)
                sandbox.run("agent", "send-keys", NAME, key)
    if started.returncode:
        sandbox.result("agent", "wait", NAME, "--until", "idle,done", "--timeout", "30000")


def drive(muster: Path, agent: str, count: int) -> bool:
    began = time.monotonic()
    with Sandbox(muster) as sandbox:
        sandbox.serve()
        try:
            start(sandbox, agent)
            # Some agents start otherwise beside an AGENTS.md.
            sandbox.result("init", "--check", "ls | grep -q '^outc'", "--json")
            converse(sandbox, agent, count)
            if agent != "pi":  # It never asks.
                approve(sandbox, agent)
        except (Mismatch, RuntimeError, TimeoutError) as error:
            screen = sandbox.run("agent", "read", NAME, "--source", "visible").stdout
            print(f"{agent}: FAILED: {error}\n{screen}", flush=True)
            return False
    seconds = time.monotonic() - began
    print(f"{agent}: {count} prompts, none lost or doubled ({seconds:.0f} s)", flush=True)
    return True


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("agents", nargs="*", default=list(AGENTS))
    parser.add_argument("--prompts", type=int, default=20)
    options = parser.parse_args()
    if unknown := set(options.agents) - set(AGENTS):
        parser.error(f"{', '.join(unknown)}: the agents are {', '.join(AGENTS)}")
    isolate()
    passed = [drive(options.muster, agent, options.prompts) for agent in options.agents]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
