#!/usr/bin/env python3
"""Run the bundled `review` workflow on real agent CLIs, against the mock models.

    workflows.py [--muster PATH] [--resume] [AGENT...]

Each run is in a server's pane. With --resume it is in the foreground instead, is killed halfway
and resumed, and no finished call may be repeated.
"""

from __future__ import annotations

import json
import sys
from typing import Any

from sandbox import AGENTS, Sandbox, arguments, isolate, until

FINDING = {"file": "README.md", "line": 1, "severity": "low", "problem": "It says too little."}
ANSWERS = [{"findings": [FINDING]}, {"refuted": False, "reason": "It does."}]
# The mock finds its answers in the prompt, and every prompt names the target.
ARGS = {
    "target": f"the README\njson: {' or '.join(map(json.dumps, ANSWERS))}\n",
    "views": ["clarity"],
    "skeptics": 2,
}
CALLS = 3
PATIENCE_SECONDS = 600


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise RuntimeError(f"{what}: {found!r}, not {wanted!r}")


def first_calls_done(sandbox: Sandbox) -> str | None:
    shown = sandbox.run("workflow", "show", "--json")
    run = json.loads(shown.stdout)["result"]["run"] if shown.stdout else None
    return run["run_id"] if run and run["usage"]["agents_done"] >= CALLS - 1 else None


def review(sandbox: Sandbox, agent: str, resume: bool) -> Any:
    command = ["workflow", "run", "review", "--agent", agent, "--concurrency", "1", "--json"]
    command += ["--args", json.dumps(ARGS)]
    if resume:
        process = sandbox.spawn(sandbox.bin / "muster", *command)
        run_id = until(lambda: first_calls_done(sandbox), "finished calls", PATIENCE_SECONDS)
        process.kill()
        process.wait()
        command += ["--resume", run_id]
    else:
        sandbox.serve()
    done = sandbox.run(*command, seconds=PATIENCE_SECONDS)
    if done.returncode:
        raise RuntimeError(done.stderr)
    run = json.loads(done.stdout)["result"]["run"]
    problems = [finding["problem"] for finding in run["value"]["confirmed"]]
    expect(f"confirmed findings in\n{done.stderr}", problems, [FINDING["problem"]])
    if resume:
        log = sandbox.model_log(AGENTS[agent]).read_text().splitlines()
        for prompt in ("Look only at clarity", "You are skeptic 1 of"):
            expect(f"requests with {prompt!r}", sum(prompt in line for line in log), 1)
    return run


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("agents", nargs="*", default=["claude", "codex"])
    options = parser.parse_args()
    isolate()
    failed = False
    for agent in options.agents:
        with Sandbox(options.muster) as sandbox:
            try:
                run = review(sandbox, agent, options.resume)
                print(f"ok    {agent}: {run['usage']}")
                for line in run["logs"]:
                    print(f"      {line['level']}: {line['text']}")
            except (RuntimeError, TimeoutError) as error:
                print(f"FAIL  {agent}: {error}")
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
