#!/usr/bin/env python3
"""Measure the board's filter with 1,000 agents, and a turn on a transcript of 1 GB.

    fleet.py [--agents N] MUSTER

Linux only.
"""

from __future__ import annotations

import argparse
import json
import statistics
import time
from contextlib import closing
from pathlib import Path

from harness import Home, until
from race import Mux, keystrokes

MANIFEST = """id = "scribe"
[usage]
folder = ["$HOME"]
files = "*.jsonl"
session = "id"
names_directory = false
when = { is = "turn" }
input = ["in"]
output = ["out"]
"""
SCRIBE = r"""#!/bin/sh
printf '\033[?2004h\033]7501;state=idle\033\\'
while read -r _; do
    echo '{"id": "a", "is": "turn", "prompt": "go on", "in": 1, "out": 1}' >> ~/talk.jsonl
    printf '\033]7501;state=done\033\\'
done
"""
GIGABYTE = 10**9


def board(mux: Mux, agents: int) -> None:
    with closing(mux.start("exec cat")) as terminal:
        echo = keystrokes(terminal, "echo")["echo p50, ms"]
        mux.next_pane(r"printf '\033]7501;state=idle:app=bot\033\\'; exec cat")
        for n in range(agents):
            mux.command(
                terminal, "", "", f"{'tab' if n % 30 else 'workspace'} create --label job{n}"
            )
        until(lambda: len(mux.home.json("board", "--json")["rows"]) == agents, "all agents", 60)
        terminal.type("\x02B/")
        terminal.drain(3)
        times = []
        for _ in range(120):
            # Each round goes from a few rows to all of them, and the blank keeps them all.
            for key in ("7", "\x7f", " ", "\x7f"):
                began = time.perf_counter()
                terminal.type(key)
                terminal.read(5, answer=False)
                times.append((time.perf_counter() - began) * 1000)
                terminal.drain(0.01)
        key_ms = statistics.median(times)
    print(
        f"A key in the filter of {agents} agents: {key_ms:.2f} ms, "
        f"{key_ms / echo:.1f} times a plain echo of {echo:.2f} ms"
    )


def transcript(home: Home) -> None:
    def bytes_read() -> int:
        counts = (Path(f"/proc/{pid}/io").read_text() for pid in home.pids(of_binary=True))
        return sum(int(text.split()[1]) for text in counts)

    def turn(tokens: int) -> str:
        before, began = bytes_read(), time.perf_counter()
        home.json("agent", "prompt", "scribe", "go on", "--wait")
        until(
            lambda: home.json("usage", "--json")["rows"][0]["output_tokens"] == tokens,
            "tokens",
            120,
        )
        return f"{(bytes_read() - before) / 1e6:.2f} MB in {time.perf_counter() - began:.2f} s"

    home.write(".config/muster/agent-detection/scribe.toml", MANIFEST)
    home.write("bin/scribe", SCRIBE, 0o755)
    line = json.dumps({"id": "a", "is": "turn", "in": 1, "out": 1, "text": "x" * 10_000}) + "\n"
    records = GIGABYTE // len(line)
    with (home.path / "talk.jsonl").open("w") as file:
        file.writelines(line for _ in range(records))
    home.serve()
    home.json("workspace", "create")
    home.json("agent", "start", "scribe", "--kind", "scribe")
    print(f"A transcript of 1 GB: the first turn reads {turn(records + 1)}", end="")
    time.sleep(3)
    print(f", and the next {turn(records + 2)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("muster")
    parser.add_argument("--agents", type=int, default=1000)
    args = parser.parse_args()
    with Home(args.muster) as home:
        board(Mux("muster", home), args.agents)
    with Home(args.muster) as home:
        transcript(home)


if __name__ == "__main__":
    main()
