#!/usr/bin/env python3
"""Time a large review's first screen beside `git diff --stat`, and weigh it on a slow link.

    review.py [--files 2000] [--lines 200000] MUSTER

A branch changes --lines lines of Python in --files files, half of the files in a commit. Each round
has a new server, which has compared nothing yet, and times the key to the first changed line on a
200x50 screen. The slow link is that of remote.py, and needs sshd. Exits 1 if a figure misses its
target.
"""

from __future__ import annotations

import os
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

from harness import Home, Terminal, arguments
from ledger import commit, run
from remote import Host
from turns import report

ROUNDS = 7
GIT_RATIO = 3.0
# What one screen may cost, as a share of the whole patch.
PATCH_SHARE = 0.01
OPEN_REVIEW = "\x02V"
# Each is drawn by one thing only.
PROMPT, FIRST, LAST = "¤", "Ω", "Ж"


def source(file: int, lines: int, word: str) -> str:
    """Every other block of five lines has `word` in it."""
    return "".join(
        f"value_{line} = {word if line // 5 % 2 else 'same'}({file}, 'text {line}')\n"
        for line in range(lines)
    )


def branch(home: Home, files: int, lines: int) -> Path:
    names = [f"src/{file // 50:03}/file{file:05}.py" for file in range(files)]
    for file, name in enumerate(names):
        home.write(f"main/{name}", source(file, lines // files, "before"))
    main, topic = home.path / "main", home.path / "topic"
    commit(home, main)
    run(home, main, home.binary, "init", "--check", "true")
    commit(home, main)
    run(home, main, "git", "tag", "base")
    run(home, main, "git", "worktree", "add", "-q", str(topic))
    for file, name in enumerate(names):
        mark = {0: FIRST, files - 1: LAST}.get(file, "")
        home.write(f"topic/{name}", source(file, lines // files, f"after{mark}"))
        if file == files // 2:
            commit(home, topic)
    # git reads a file again for as long as it is no older than the index.
    time.sleep(1.1)
    run(home, topic, "git", "status")
    return topic


def serve(home: Home, topic: Path) -> None:
    home.serve()
    pane = home.json("workspace", "create", "--cwd", str(topic), "--focus")["root_pane"]["pane_id"]
    home.run("pane", "run", pane, f"PS1={PROMPT}")
    home.run("work", "show", "--pane", pane)


def seconds_until(terminal: Terminal, keys: str, glyph: str) -> float:
    began = time.perf_counter()
    terminal.type(keys)
    terminal.expect(glyph, 60)
    return time.perf_counter() - began


def first_screen_ms(home: Home, topic: Path) -> float:
    serve(home, topic)
    with closing(Terminal(home, [home.binary])) as terminal:
        terminal.expect(PROMPT)
        terminal.drain(0.5)
        took = seconds_until(terminal, OPEN_REVIEW, FIRST)
    home.run("server", "stop")
    return took * 1000


def over_slow_link(far: Home, topic: Path) -> bool:
    patch = topic.parent / "patch"
    run(far, topic, "git", "diff", f"--output={patch}", "base")
    patch_kib, holds = patch.stat().st_size / 1024, True
    serve(far, topic)
    with Home(far.binary) as near:
        host = Host(near, far, "far", slow=True)
        with closing(Terminal(near, [near.binary, "--remote", "far"])) as terminal:
            terminal.expect(PROMPT)
            terminal.drain(1)
            for what, keys, glyph in (
                ("first screen", OPEN_REVIEW, FIRST),
                ("last file", "G", LAST),
            ):
                before = host.bytes
                took = seconds_until(terminal, keys, glyph)
                terminal.drain(3)
                kib = (host.bytes - before) / 1024
                line = f"1 Mbit/s, {what}: {took:.2f} s, {kib:.0f} KiB of {patch_kib:.0f} KiB"
                holds &= report(line, kib <= patch_kib * PATCH_SHARE)
    return holds


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--lines", type=int, default=200_000)
    options = parser.parse_args()
    with Home(options.muster) as home:
        topic = branch(home, options.files, options.lines)
        rounds = [
            (first_screen_ms(home, topic), run(home, topic, "git", "diff", "--stat", "base"))
            for _ in range(ROUNDS)
        ]
        ours, gits = (statistics.median(times) for times in zip(*rounds, strict=True))
        line = f"first screen: {ours:.0f} ms, git diff --stat {gits:.0f} ms, {ours / gits:.1f}x"
        holds = report(line, ours <= gits * GIT_RATIO)
        if os.path.exists("/usr/sbin/sshd"):
            holds &= over_slow_link(home, topic)
        else:
            print("Skipping the slow link: it needs sshd.", file=sys.stderr)
    sys.exit(not holds)


if __name__ == "__main__":
    main()
