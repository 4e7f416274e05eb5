#!/usr/bin/env python3
"""See with real agents that tokens are counted, a usage limit is a pause, and sleep loses nothing.

usage AGENT   two of it in one folder count what the model reported, also across a resume
limit AGENT   its reset time is right, its queue holds, and one command finishes the work
sleep AGENT   asleep it holds little memory, and it wakes into its conversation with its flags
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from drive import Mismatch, expect
from safety import put_on_path
from sandbox import Sandbox, arguments, isolate, until

COUNTED = ("claude", "codex", "pi", "opencode", "gemini", "qwen")
TOKENS_OF_A_REPLY = (120, 30)
LIMIT_SECONDS = 40
SLEEPERS = 10
FLAGS = {"claude": ["--disallowedTools", "Bash"], "codex": ["--sandbox", "read-only"]}


def start(sandbox: Sandbox, name: str, agent: str) -> None:
    flags = FLAGS.get(agent, [])
    sandbox.result("agent", "start", name, "--kind", agent, "--timeout", "170000", "--", *flags)


def say(sandbox: Sandbox, name: str, words: str) -> None:
    sandbox.result("agent", "prompt", name, f"say: {words}", "--wait")


def record(sandbox: Sandbox, name: str) -> Any:
    return sandbox.result("agent", "get", name)["agent"]


def usage(sandbox: Sandbox, agent: str) -> str:
    def expect_turns(**turns: int) -> None:
        time.sleep(3)
        rows = sandbox.result("usage", "--json")["rows"]
        counted = {row["name"]: (row["input_tokens"], row["output_tokens"]) for row in rows}
        wanted = {name: tuple(n * it for it in TOKENS_OF_A_REPLY) for name, n in turns.items()}
        expect("the replies of the model", len(sandbox.model_requests(agent)), sum(turns.values()))
        expect("the tokens", counted, wanted)

    for name in ("one", "two"):
        start(sandbox, name, agent)
    for name, words in (("one", "First."), ("two", "Second."), ("one", "Third.")):
        say(sandbox, name, words)
    expect_turns(one=2, two=1)
    sandbox.run("server", "stop")
    sandbox.run("server", "start")
    say(sandbox, "two", "Fourth.")
    expect_turns(one=2, two=2)
    return "two in one folder have the model's counts, across a resume"


def limit(sandbox: Sandbox, agent: str) -> str:
    names = ("one", "two")
    for name in names:
        start(sandbox, name, agent)
    for name in names:
        sandbox.result("agent", "prompt", name, f"limit: {LIMIT_SECONDS} for {name}", "--wait")
        sandbox.result("agent", "prompt", name, f"say: Queued for {name}.", "--queue")
    time.sleep(3)
    [reset] = {event["reset"] for event in sandbox.model_events(agent) if "reset" in event}
    for name in names:
        attention = record(sandbox, name)["attention"]
        expect(
            "the pause",
            (attention["reason"], attention.get("resets_at_unix_ms")),
            ("error", reset * 1000),
        )
    [entry] = sandbox.result("inbox", "--json")["entries"]
    time.sleep(max(0, reset + 1 - time.time()))
    expect("the queue holds", any("Queued" in it for it in sandbox.model_requests(agent)), False)
    sandbox.result("agent", "resume")
    until(
        lambda: sum("Queued" in it for it in sandbox.model_requests(agent)) == 2, "queued prompts"
    )
    return f"{entry['name']}: {entry['text']}; one command finished both"


def sleep(sandbox: Sandbox, agent: str) -> str:
    def megabytes() -> int:
        return sum(
            row["load"]["memory_bytes"] >> 20 for row in sandbox.result("board", "--json")["rows"]
        )

    names = [f"agent{n}" for n in range(SLEEPERS)]
    for name in names:
        start(sandbox, name, agent)
        say(sandbox, name, f"I am {name}.")
    awake = megabytes()
    for name in names:
        sandbox.result("agent", "sleep", name)
    asleep = megabytes()
    for name in names:
        say(sandbox, name, "Back.")
        requests = [event["body"] for event in sandbox.model_events(agent) if event.get("body")]
        heard = json.dumps(requests[-1])
        expect("the conversation", [it for it in names if f"I am {it}." in heard], [name])
        pane = record(sandbox, name)["pane_id"]
        running = json.dumps(sandbox.result("pane", "process-info", "--pane", pane))
        expect("the flags", all(flag in running for flag in FLAGS.get(agent, [])), True)
        sandbox.result("agent", "sleep", name)
    expect("under a twentieth", asleep * 20 < awake, True)
    return f"{SLEEPERS} hold {awake} MB awake and {asleep} MB asleep, and all woke as they were"


TRIALS: dict[str, tuple[Callable[[Sandbox, str], str], tuple[str, ...]]] = {
    "usage": (usage, COUNTED),
    "limit": (limit, ("claude", "codex")),
    "sleep": (sleep, ("claude",)),
}


def passes(muster: Path, trial: str, agent: str) -> bool:
    with Sandbox(muster) as sandbox:
        put_on_path(sandbox, agent)
        if (trial, agent) == ("limit", "claude"):  # Only a subscription has usage limits.
            sandbox.env |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
        sandbox.serve()
        try:
            print(f"{trial} {agent}: {TRIALS[trial][0](sandbox, agent)}", flush=True)
        except (Mismatch, RuntimeError, TimeoutError, ValueError) as error:
            screen = sandbox.run("agent", "read", "agent0" if trial == "sleep" else "two").stdout
            print(f"{trial} {agent}: FAILED: {error}\n{screen}", flush=True)
            return False
    return True


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("trial", nargs="?", choices=list(TRIALS))
    parser.add_argument("agents", nargs="*")
    options = parser.parse_args()
    isolate()
    trials = [options.trial] if options.trial else TRIALS
    runs = [(trial, agent) for trial in trials for agent in options.agents or TRIALS[trial][1]]
    passed = [passes(options.muster, *run) for run in runs]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
