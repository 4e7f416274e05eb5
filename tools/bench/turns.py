#!/usr/bin/env python3
"""Measure what an agent's turn costs the server in a large repository, beside `git status`.

    turns.py [--files 50000] [--turns 10] MUSTER

A scripted agent edits files, and the check is `true`. CPU is the server's with that of every
process that it starts, from the prompt until it rests after the verdict.
Exits 1 if a figure misses its target.
"""

from __future__ import annotations

import json
import os
import resource
import shutil
import statistics
import sys
import time
from pathlib import Path

from harness import Home, arguments, until
from ledger import commit, repository, run

CPU_RATIO = 4.0
SUBMODULES, LINKS = 20, 200
PROTECTED_MIB = 2048
WORKTREES = 50

AGENT = """#!/bin/sh
show() { printf '\\033[2J\\033[H%s\\n' "$1"; }
show READY
while read -r _; do show BUSY; sleep 0.5; sh ~/turn.sh; sleep 0.5; show READY; done
"""
RULES = """id = "claude"
[[rules]]
id = "idle"
state = "idle"
visible_idle = true
line_regex = ["^READY"]
[[rules]]
id = "working"
state = "working"
visible_working = true
line_regex = ["^BUSY"]
"""
EDIT = "echo $$ >>src/0/0/file0.txt"
ADD = "echo $$ >src/0/0/new$$.txt"


class Scene:
    """A server, with the scripted agent in a repository that has had one turn."""

    def __init__(self, home: Home, root: Path, *init: str, worktrees: int = 0) -> None:
        self.home, self.log = home, root / ".git/muster/events.jsonl"
        run(home, root, home.binary, "init", "--check", "true", *init)
        commit(home, root)
        # git reads a file again for as long as it is no older than the index.
        time.sleep(1.1)
        run(home, root, "git", "status")
        home.write("bin/claude", AGENT, 0o755)
        home.write(".config/muster/agent-detection/claude.toml", RULES)
        home.serve()
        self.pid = json.loads(home.run("status", "server", "--json").stdout)["pid"]
        main = root
        for number in range(worktrees):
            # Each edits files of its own, and one that four others edit too.
            root = home.path / f"task{number}"
            run(home, main, "git", "worktree", "add", "-q", str(root))
            for file in (number % 10, *range(10 + number * 4, 14 + number * 4)):
                next(root.glob(f"src/*/*/file{file}.txt")).write_text(f"task {number}\n")
            home.json("workspace", "create", "--cwd", str(root))
        self.pane = home.json("workspace", "create", "--cwd", str(root))["root_pane"]["pane_id"]
        home.json("agent", "start", "a", "--kind", "claude", "--pane", self.pane)
        self.rest()
        self.turn(EDIT)

    def cpu_ms(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return sum(map(int, fields[11:15])) * 1000 / os.sysconf("SC_CLK_TCK")

    def mib_read(self) -> int:
        return int(Path(f"/proc/{self.pid}/io").read_text().split()[1]) >> 20

    def rest(self) -> None:
        before = -1.0
        while (now := self.cpu_ms()) != before:
            before = now
            time.sleep(1)

    def turn(self, script: str) -> None:
        def runs() -> int:
            return self.log.read_text().count("run.ended")

        before = runs()
        self.home.write("turn.sh", script)
        self.home.json("agent", "prompt", "a", "fix the typo in the helper", "--wait")
        until(lambda: runs() > before, "run", 120)
        self.rest()
        verdict = self.home.json("pane", "get", self.pane)["pane"]["work"]["verdict"]
        if verdict != "verified":
            sys.exit(f"a harmless turn reads {verdict}")


def report(line: str, holds: bool) -> bool:
    print(line if holds else f"{line}   MISSED", flush=True)
    return holds


def git_status_ms(home: Home, root: Path) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (usage.ru_utime + usage.ru_stime) * 1000

    before = used()
    run(home, root, "git", "--no-optional-locks", "status", "--porcelain")
    return used() - before


def cpu(home: Home, files: int, turns: int) -> bool:
    root = repository(home, "large", files)
    scene, results = Scene(home, root), []
    for name, script in (("edits a file", EDIT), ("adds a file", ADD)):
        ours, theirs = [], []
        for _ in range(turns):
            before = scene.cpu_ms()
            scene.turn(script)
            ours.append(scene.cpu_ms() - before)
            theirs.append(git_status_ms(home, root))
        turn, status = statistics.median(ours), statistics.median(theirs)
        line = f"a turn that {name:<14}{turn:6.0f} ms of CPU   git status {status:4.0f} ms"
        ratio = turn / status
        results.append(
            report(f"{line}   ratio {ratio:.2f}, target {CPU_RATIO}", ratio <= CPU_RATIO)
        )
    return all(results)


def among_worktrees(home: Home) -> bool:
    scene, times = Scene(home, repository(home, "shared", 1000), worktrees=WORKTREES), []
    for _ in range(3):
        before = scene.cpu_ms()
        scene.turn(EDIT)
        times.append(scene.cpu_ms() - before)
    rivals = home.json("pane", "get", scene.pane)["pane"]["work"]["conflicts_with"]
    took = statistics.median(times)
    line = f"a turn among {WORKTREES} worktrees: {took:.0f} ms of CPU, {len(rivals)} conflicts"
    return report(line, took < 1000 and bool(rivals))


def git_calls(home: Home, submodules: int, links: int) -> int:
    """The fewest in three turns, as a look at the files may or may not fall within one."""
    root = repository(home, "parts", 100)
    for number in range(submodules):
        repository(home, f"parts/module{number}", 5)
    for number in range(links):
        (root / f"link{number}").symlink_to(f"src/0/0/file{number}.txt")
    home.write("bin/git", f'#!/bin/sh\necho >>~/calls\nexec {shutil.which("git")} "$@"\n', 0o755)
    scene, counts = Scene(home, root), []
    for _ in range(3):
        calls = home.write("calls", "")
        scene.turn(EDIT)
        counts.append(len(calls.read_text()))
    return min(counts)


def protected_file(home: Home) -> bool:
    root = repository(home, "data", 100)
    home.write("data/.gitignore", "store/\n")
    os.truncate(home.write("data/store/db", ""), PROTECTED_MIB << 20)
    scene = Scene(home, root, "--protect", "store/")
    before = scene.mib_read()
    scene.turn(EDIT)
    read = scene.mib_read() - before
    line = f"a turn beside an unchanged protected file of {PROTECTED_MIB} MiB reads {read} MiB"
    return report(line, read < PROTECTED_MIB / 20)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--turns", type=int, default=10)
    options = parser.parse_args()
    with Home(options.muster) as home:
        results = [cpu(home, options.files, options.turns)]
    with Home(options.muster) as one, Home(options.muster) as other:
        plain, parted = git_calls(one, 0, 0), git_calls(other, SUBMODULES, LINKS)
    line = (
        f"a turn runs git {plain} times; with {SUBMODULES} submodules and {LINKS} links, {parted}"
    )
    results.append(report(line, parted - plain < SUBMODULES / 2))
    with Home(options.muster) as home:
        results.append(protected_file(home))
    with Home(options.muster) as home:
        results.append(among_worktrees(home))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
