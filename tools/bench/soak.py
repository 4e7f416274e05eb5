#!/usr/bin/env python3
"""Keep one session busy, and fail if its memory or its descriptors keep growing.

    soak.py [--minutes 30] MUSTER

Ten panes print without end, and two agents take turns. One client stays attached and is resized.
Each round opens, uses and closes a tab, and a second client and a subscriber come and go.
Linux only.
"""

from __future__ import annotations

import argparse
import json
import socket
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from harness import Home, Terminal

PRINTERS = 10
PERIODS = 6
ROUND_SECONDS = 2
# The first period fills scrollback and the event log, so the last is compared with the second.
ALLOWED_GROWTH = 1.1
CONFIG = "onboarding = false\n[terminal]\nscrollback_lines = 1000\n"
PRINTER = r"""#!/usr/bin/perl
$| = 1;
for (;;) {
    print "\e]0;step ", ++$n, "\a" if rand() < 0.1;
    print "\e[3", $n % 8, "m\e]8;;file:///", rand(), "\aline\e]8;;\a ", rand(), "\n" for 1 .. 5;
    select undef, undef, undef, 0.5;
}
"""
AGENT = r"""#!/bin/sh
while :; do for text in thinking "May I?" thinking Done.; do
    printf '\033[H\033[2J%s\n' "$text"; sleep 2
done; done
"""
MANIFEST = """id = "robot"
rules = [
    { id = "busy", state = "working", contains = ["thinking"] },
    { id = "asks", state = "blocked", contains = ["May I?"] },
]
"""


class Usage(NamedTuple):
    mib: float
    descriptors: int


def usage(pid: int) -> Usage:
    """Heap and journals. The binary's own pages come and go with the rest of the machine."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    kib = sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon", "RssShmem")))
    return Usage(kib / 1024, len(list(Path(f"/proc/{pid}/fd").iterdir())))


def run_in_workspace(home: Home, program: str) -> None:
    home.json("workspace", "create")
    home.run("pane", "run", home.json("pane", "list")["panes"][-1]["pane_id"], program)


def one_round(home: Home, resident: Terminal, api_socket: str, number: int) -> None:
    with socket.socket(socket.AF_UNIX) as subscriber:
        subscriber.connect(api_socket)
        wishes = {"subscriptions": [{"type": "pane.created"}]}
        request = {"id": "soak", "method": "events.subscribe", "params": wishes}
        subscriber.sendall(json.dumps(request).encode() + b"\n")
        made = home.json("tab", "create", "--label", f"round {number}")
        pane = made["root_pane"]["pane_id"]
        home.run("pane", "run", pane, "seq 300; sleep 100")
        with closing(Terminal(home, [home.binary], 120, 40)) as visitor:
            visitor.drain(ROUND_SECONDS / 4)
        home.run("pane", "read", pane)
        home.json("tab", "close", made["tab"]["tab_id"])
    resident.resize(100 + number % 2 * 40, 40)
    resident.drain(ROUND_SECONDS * 3 / 4)


def soak(home: Home, seconds: float) -> dict[str, list[Usage]]:
    home.write(".config/muster/config.toml", CONFIG)
    home.write(".config/muster/agent-detection/robot.toml", MANIFEST)
    home.write("bin/printer", PRINTER, 0o755)
    home.write("bin/robot", AGENT, 0o755)
    home.serve()
    for program in ["printer"] * PRINTERS + ["robot"] * 2:
        run_in_workspace(home, program)
    status = json.loads(home.run("status", "server", "--json").stdout)
    with closing(Terminal(home, [home.binary])) as resident:
        # A process that was replaced has no entry in /proc, which fails the run.
        pids = {"server": status["pid"], "keeper": status["keeper_pid"]}
        pids["client"] = resident.process.pid
        samples: dict[str, list[Usage]] = {name: [] for name in pids}
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            one_round(home, resident, status["socket"], len(samples["server"]))
            for name, pid in pids.items():
                samples[name].append(usage(pid))
    return samples


def medians(samples: list[Usage]) -> list[Usage]:
    size = len(samples) // PERIODS
    periods = (samples[n * size : (n + 1) * size] for n in range(PERIODS))
    return [
        Usage(
            statistics.median(sample.mib for sample in period),
            statistics.median_low(sample.descriptors for sample in period),
        )
        for period in periods
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("muster")
    parser.add_argument("--minutes", type=float, default=30)
    args = parser.parse_args()
    with Home(args.muster) as home:
        samples = soak(home, args.minutes * 60)
    ends = (f"to minute {args.minutes * (n + 1) / PERIODS:g}" for n in range(PERIODS))
    print(f"Medians of MiB / descriptors, over {len(samples['server'])} rounds\n")
    print("| | " + " | ".join(ends) + " |\n|---|" + "---:|" * PERIODS)
    growing = []
    for name, all_samples in samples.items():
        periods = medians(all_samples)
        print(f"| {name} | " + " | ".join(f"{mib:.1f} / {fds}" for mib, fds in periods) + " |")
        warm, last = periods[1], periods[-1]
        if last.mib > warm.mib * ALLOWED_GROWTH or last.descriptors > warm.descriptors:
            growing.append(name)
    if growing:
        sys.exit(f"still growing: {', '.join(growing)}")


if __name__ == "__main__":
    main()
