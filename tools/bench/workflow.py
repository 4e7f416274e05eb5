#!/usr/bin/env python3
"""Measure what a workflow call costs beyond starting its runner.

    workflow.py [--calls 1000] [--rounds 5] MUSTER

The runner answers at once. The baseline starts it as muster does, through `sh -c` with the request
on a pipe and both outputs read, from a loop that does nothing else. Figures are medians of rounds.
"""

from __future__ import annotations

import argparse
import os
import statistics
import time
from collections.abc import Callable

from harness import Home

RUNNER = "read -r request; echo ok"
REQUEST = (
    b'{"prompt":"Question 500","schema":null,"model":null,"label":"Question 500",'
    b'"phase":null,"effort":null,"agent_type":null,"cli":null}\n'
)
SCRIPT = """export const meta = { name: 'calls', description: 'One call after another' }
let answers = 0
for (let n = 0; n < args; n++) answers += (await agent(`Question ${n}`)) === 'ok'
return answers
"""


def start_runner(home: Home) -> None:
    (their_input, request), (answer, their_output) = os.pipe(), os.pipe()
    wiring = [(their_input, 0), (their_output, 1), (their_output, 2)]
    actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for ours, theirs in wiring]
    pid = os.posix_spawn("/bin/sh", ["sh", "-c", RUNNER], home.env, file_actions=actions)
    os.write(request, REQUEST)
    os.read(answer, 100)
    os.waitpid(pid, 0)
    for end in (their_input, request, answer, their_output):
        os.close(end)


def start_runners(home: Home, calls: int) -> None:
    for _ in range(calls):
        start_runner(home)


def run_workflow(home: Home, calls: int, *more: str) -> str:
    """Return the run's id."""
    options = ["--args", str(calls), "--runner-command", RUNNER, "--json", *more]
    run = home.json("workflow", "run", "calls.js", *options)["run"]
    if run["value"] != calls:
        raise RuntimeError(f"{run['value']} of {calls} calls were answered")
    return str(run["run_id"])


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def one_round(muster: str, calls: int) -> dict[str, float]:
    with Home(muster) as home:
        home.write("calls.js", SCRIPT)
        finished = run_workflow(home, calls)
        alone = milliseconds(lambda: start_runners(home, calls))
        foreground = milliseconds(lambda: run_workflow(home, calls))
        resumed = milliseconds(lambda: run_workflow(home, calls, "--resume", finished))
        home.serve()
        in_pane = milliseconds(lambda: run_workflow(home, calls))
    return {
        "Starting the runner": alone / calls,
        "A call, beyond that": (foreground - alone) / calls,
        "A call under a server, beyond that": (in_pane - alone) / calls,
        "A call reused by a resume": resumed / calls,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("muster")
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    rounds = [one_round(args.muster, args.calls) for _ in range(args.rounds)]
    print(f"| {args.calls:,} calls | ms each |\n|---|---:|")
    for name in rounds[0]:
        print(f"| {name} | {statistics.median(figures[name] for figures in rounds):.3f} |")


if __name__ == "__main__":
    main()
