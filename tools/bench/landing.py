#!/usr/bin/env python3
"""Land verified branches with `muster land --all`, beside a loop of rebase, check and merge.

    landing.py [--branches 20] [--check-seconds 2] MUSTER

Each way gets a repository of its own with the same branches: first all good, then with one that
passes alone and fails on the main line. The check counts its runs and then sleeps, as a stand-in
for a test suite. Exits 1 if the wrong branches land, or muster needs more runs than its target.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import time
from pathlib import Path

from harness import Home

MOST_RUNS = {"all good": 3, "one bad": 12}
CHECK = """echo >> ~/runs; sleep "$(cat ~/seconds)"; ! { test -e left && test -e right; }"""
LOOP = """
for branch in {branches}; do
    (cd ../$branch && git rebase -q main && {check}) && git merge -q --ff-only $branch
done; true"""


def sh(home: Home, cwd: Path, script: str) -> str:
    done = subprocess.run(
        ["sh", "-c", script], cwd=cwd, env=home.env, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{script}: {done.stdout}{done.stderr}")
    return done.stdout


def prepare(home: Home, branches: list[str], bad: str | None) -> Path:
    muster = shlex.quote(home.binary)
    home.write("seconds", "0")
    root = home.write("shop/muster.toml", f"[[check]]\nname = 'test'\ncommand = '{CHECK}'\n").parent
    sh(home, root, f"git init -qb main && {muster} init && git add -A && git commit -qm Start")
    for branch in branches:
        files = f"{branch} right" if branch == bad else branch
        steps = f"touch {files} && git add -A && git commit -qm {branch} && {muster} verify"
        sh(home, root, f"git worktree add -q ../{branch} && cd ../{branch} && {steps}")
    sh(home, root, "touch left && git add left && git commit -qm Meanwhile")
    return root


def measure(
    muster: str, script: str, branches: list[str], bad: str | None, seconds: float
) -> tuple[int, float]:
    """How many runs of the check `script` needs, and how long it takes."""
    with Home(muster) as home:
        root = prepare(home, branches, bad)
        home.write("seconds", str(seconds))
        runs = home.write("runs", "")
        began = time.perf_counter()
        sh(home, root, script)
        took = time.perf_counter() - began
        landed = set(sh(home, root, "git ls-tree --name-only main").split()) & set(branches)
        if landed != set(branches) - {bad}:
            sys.exit(f"{script} landed {sorted(landed)}")
        return len(runs.read_text()), took


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--branches", type=int, default=20)
    parser.add_argument("--check-seconds", type=float, default=2)
    parser.add_argument("muster", type=Path)
    options = parser.parse_args()
    muster = str(options.muster.resolve())
    branches = [f"task{number}" for number in range(options.branches)]
    land = f"{shlex.quote(muster)} land --all; true"
    loop = LOOP.format(branches=" ".join(branches), check=CHECK.replace(";", " &&", 2))

    print("| Branches | muster, runs | muster, s | Loop, runs | Loop, s | Ratio of times |")
    print("|---|---:|---:|---:|---:|---:|")
    missed = False
    for name, bad in (("all good", None), ("one bad", branches[len(branches) // 3])):
        runs, took = measure(muster, land, branches, bad, options.check_seconds)
        loop_runs, loop_took = measure(muster, loop, branches, bad, options.check_seconds)
        figures = f"{runs} | {took:.1f} | {loop_runs} | {loop_took:.1f} | {took / loop_took:.2f}"
        print(f"| {len(branches)}, {name} | {figures} |", flush=True)
        missed |= runs > MOST_RUNS[name]
    sys.exit(missed)


if __name__ == "__main__":
    main()
