#!/usr/bin/env python3
"""Measure how muster grows with panes, clients and scrollback, through a real client at 200x50.

    scale.py [--panes 30,300,1000] MUSTER

Every pane but the one typed in prints a line each second. Linux only.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event, Thread

from harness import Home, Terminal, until
from race import DONE, READY, Figures, Mux, keystrokes, log_text

CPU_SECONDS = 5
LONG_SCROLLBACK = 100_000
# A shell loop around `sleep` would start a process each second, and so measure the kernel.
TICKER = "exec perl -e '$| = 1; for (;;) { print qq(tick ), ++$n, qq(\\n); sleep 1 }'"


@contextmanager
def repeated(terminals: list[Terminal], widths: tuple[int, ...] = ()) -> Iterator[None]:
    """Keep reading other clients' screens, and give them each of `widths` in turn."""
    done = Event()

    def run() -> None:
        turn = 0
        while not done.wait(0.1):
            turn += 1
            for terminal in terminals:
                if widths:
                    terminal.resize(widths[turn % len(widths)], 50)
                while terminal.read(0):
                    pass

    thread = Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def crowd(mux: Mux, panes: int, clients: int) -> Figures:
    with ExitStack() as stack:
        typist = stack.enter_context(closing(mux.start("exec cat")))
        mux.next_pane(TICKER)
        for n in range(1, panes):
            mux.command(typist, "", "", "tab create" if n % 30 else "workspace create")
        others = [stack.enter_context(closing(mux.attach())) for _ in range(clients - 1)]
        for other in others:
            other.expect(READY)
        stack.enter_context(repeated(others))
        typist.drain(3)
        before = mux.home.cpu_seconds()
        typist.drain(CPU_SECONDS)
        cpu = (mux.home.cpu_seconds() - before) / CPU_SECONDS * 100
        figures = {"CPU, % of a core": cpu, "memory, MiB": mux.home.memory_mib()}
        return figures | keystrokes(typist, "echo")


def resizing(mux: Mux) -> Figures:
    """One client types while another resizes a long pane ten times a second."""
    settings = f"onboarding = false\n[terminal]\nscrollback_lines = {LONG_SCROLLBACK}\n"
    mux.home.write(".config/muster/config.toml", settings)
    mux.home.write("log", log_text(LONG_SCROLLBACK))
    with closing(mux.start("exec cat")) as typist, closing(mux.attach()) as resizer:
        resizer.expect(READY)
        resizer.type("x")
        time.sleep(0.5)
        mux.next_pane(f'cat "$HOME/log"; printf {DONE}; exec cat')
        mux.command(typist, "", "", "tab create --focus")
        resizer.expect(DONE)
        with repeated([resizer], widths=(90, 200)):
            until(lambda: mux.home.json("pane", "layout")["layout"]["area"]["width"] < 90, "resize")
            return keystrokes(typist, "echo")


def print_table(rows: dict[str, Figures]) -> None:
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    print("| | " + " | ".join(columns) + " |\n|---|" + "---:|" * len(columns))
    for label, row in rows.items():
        cells = (f"{row[name]:.2f}" if name in row else "-" for name in columns)
        print(f"| {label} | " + " | ".join(cells) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("muster")
    parser.add_argument("--panes", default="30,300,1000")
    args = parser.parse_args()
    rows = {}
    for panes in map(int, args.panes.split(",")):
        for clients in (1, 10):
            with Home(args.muster) as home:
                label = f"{panes} panes, {clients} attached"
                rows[label] = crowd(Mux("muster", home), panes, clients)
    with Home(args.muster) as home:
        rows[f"Resizing {LONG_SCROLLBACK:,} lines"] = resizing(Mux("muster", home))
    print_table(rows)


if __name__ == "__main__":
    main()
