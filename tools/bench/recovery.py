#!/usr/bin/env python3
"""Measure how long a session gives no answer after `kill -9` of its server, and an upgrade.

    recovery.py [--panes 5,50,500] MUSTER

Each pane holds 10,000 lines of scrollback. The times include starting the command that asks.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import statistics
import time
from collections.abc import Callable

from harness import Home
from race import log_text

LINES = 10_000
RUNS = 5


def server_pid(home: Home) -> int:
    return int(json.loads(home.run("status", "server", "--json").stdout)["pid"])


def kill(home: Home, server: int) -> None:
    os.kill(server, signal.SIGKILL)
    while server_pid(home) == server:
        pass


def upgrade(home: Home, _server: int) -> None:
    home.json("server", "upgrade", "--json")


def median_ms(home: Home, replace: Callable[[Home, int], None]) -> float:
    times = []
    for _ in range(RUNS):
        server = server_pid(home)
        start = time.perf_counter()
        replace(home, server)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("muster")
    parser.add_argument("--panes", default="5,50,500")
    args = parser.parse_args()
    print("| Panes | kill -9, ms | upgrade, ms |\n|---:|---:|---:|")
    for panes in map(int, args.panes.split(",")):
        with Home(args.muster) as home:
            home.write("log", log_text(LINES) + "the end\n")
            home.serve()
            for _ in range(panes):
                pane = home.json("workspace", "create")["root_pane"]["pane_id"]
                home.run("pane", "run", pane, "cat log")
                home.json("pane", "wait-output", pane, "--match", "the end")
            time.sleep(1)
            print(f"| {panes} | {median_ms(home, kill):.0f} | {median_ms(home, upgrade):.0f} |")


if __name__ == "__main__":
    main()
