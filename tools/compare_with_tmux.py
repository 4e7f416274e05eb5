#!/usr/bin/env python3
"""Runs full-screen programs in a tmux pane and in a muster pane, and compares every cell.

Both run inside an outer tmux, with no status line, sidebar or tab bar, so both screens are 80 by 24
and are read the same way. Needs tmux, vim, less, fzf, htop and vttest.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLS, ROWS = 80, 24
PATIENCE_SECONDS = 10
STILL_SECONDS = 0.4
CONFIG = """onboarding = false
[ui]
sidebar_start_collapsed = true
sidebar_collapsed_mode = "hidden"
hide_tab_bar_when_single_tab = true
"""
TMUX_CONF = "set -g status off\nset -g prefix None\nset -as terminal-features *:RGB\n"
# No meter and no column that changes by itself.
HTOPRC = """fields=0 48 2 1
left_meters=Hostname
left_meter_modes=2
right_meters=Blank
right_meter_modes=2
"""
SAMPLE = "".join(
    f'fn item_{n}() -> &str {{ "日本語 é {"wide " * (n % 20)}" }} // {n}\n' for n in range(200)
)

# Each program, and the keys that lead from one compared screen to the next.
PROGRAMS: dict[str, tuple[str, list[list[str]]]] = {
    "vim": (
        "vim -n -N -u NONE -i NONE -c 'syntax on | set number hlsearch bg=dark' sample.rs",
        [["C-d"], [":vsplit", "Enter"], ["/item_15", "Enter"], ["Vjj"], ["d", "C-e", "C-e"]],
    ),
    "less": ("less sample.rs", [["Space"], ["/wide", "Enter"], ["k", "k"], ["G"]]),
    "fzf": ("fzf < sample.rs", [["item_1"], ["Up", "Up"], ["BSpace"]]),
    "htop": (f"htop --pid {os.getpid()}", [["F6"], ["Down"]]),
    "vttest cursor": ("vttest 24x80.80", [["1", "Enter"], *[["Enter"]] * 6]),
    "vttest screen": ("vttest 24x80.80", [["2", "Enter"], *[["Enter"]] * 15]),
    "tmux": (
        "env -u TMUX tmux -u -S inner-$$.sock -f inner.conf new 'less sample.rs'",
        [["C-a", "%"], ["echo inside", "Enter"], ["C-a", "z"]],
    ),
}

# Screens on which tmux departs from what vttest says should show.
TMUX_FAULTS = {
    ("vttest cursor", 3): "tmux scatters the letters of the autowrap page",
    ("vttest cursor", 4): "tmux scatters the letters of the autowrap page",
    ("vttest screen", 3): "tmux has no light background (DECSCNM)",
    ("vttest screen", 4): "tmux has no light background (DECSCNM)",
    ("vttest screen", 11): "tmux puts the origin mode line at the top",
    ("vttest screen", 14): "tmux has no light background (DECSCNM)",
}

# A character, and the attributes and colours that it shows.
Cell = tuple[str, frozenset[tuple[str, str]]]
SGR_OFF = {
    "22": ["1", "2"],
    "23": ["3"],
    "24": ["4"],
    "25": ["5"],
    "27": ["7"],
    "39": ["fg"],
    "49": ["bg"],
}


def apply_sgr(pen: dict[str, str], parameters: str) -> None:
    codes = iter(parameters.split(";"))
    for code in codes:
        if code in ("", "0"):
            pen.clear()
        elif code in SGR_OFF:
            for name in SGR_OFF[code]:
                pen.pop(name, None)
        elif code in ("38", "48"):
            values = [next(codes) for _ in range(1 if next(codes) == "5" else 3)]
            pen["fg" if code == "38" else "bg"] = ",".join(values)
        elif match := re.fullmatch(r"(3|4|9|10)([0-7])", code):
            bright = 8 if match[1] in ("9", "10") else 0
            pen["fg" if match[1] in ("3", "9") else "bg"] = str(int(match[2]) + bright)
        else:
            pen[code] = ""


def cells(capture: str) -> list[list[Cell]]:
    pen: dict[str, str] = {}
    rows = []
    for line in capture.splitlines():
        row: list[Cell] = []
        for parameters, character in re.findall(r"\x1b\[([\d;:]*)m|(.)", line):
            if not character:
                apply_sgr(pen, parameters)
                continue
            is_blank = character == " " and not pen.keys() & {"4", "7"}
            row.append(
                (character, frozenset(i for i in pen.items() if not is_blank or i[0] == "bg"))
            )
        # tmux leaves erased cells at a row's end out of its capture, whatever their colour.
        while row and row[-1][0] == " ":
            row.pop()
        rows.append(row)
    return rows


class Pair:
    """One program twice: in the tmux session `plain`, and in muster in the session `muster`."""

    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.home = binary, home
        self.env = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
        }

    def run(self, *words: str) -> str:
        done = subprocess.run(
            words, env=self.env, cwd=self.home, capture_output=True, text=True, check=False
        )
        return done.stdout

    def tmux(self, *words: str) -> str:
        return self.run("tmux", "-u", "-f", "/dev/null", "-S", str(self.home / "tmux.sock"), *words)

    def start(self, command: str) -> None:
        line = f"export SHELL=/bin/sh TERM=tmux-256color COLORTERM=truecolor; {command}"
        (self.home / "program").write_text(f"#!/bin/sh\nstty rows {ROWS} cols {COLS}; {line}\n")
        (self.home / "program").chmod(0o755)
        muster = f"SHELL={self.home}/program COLORTERM=truecolor {shlex.quote(str(self.binary))}"
        tmux = "env -u TMUX tmux -u -S plain.sock -f tmux.conf new ./program"
        for name, start in (("plain", tmux), ("muster", muster)):
            self.tmux("new-session", "-d", "-s", name, "-x", str(COLS), "-y", str(ROWS), start)

    def press(self, keys: list[str]) -> None:
        for name in ("plain", "muster"):
            self.tmux("send-keys", "-t", name, *keys)

    def captures(self) -> list[str]:
        return [self.tmux("capture-pane", "-p", "-e", "-t", name) for name in ("plain", "muster")]

    def agree(self) -> bool:
        """Waits until both screens have come to rest on the same cells."""
        end, last = time.monotonic() + PATIENCE_SECONDS, None
        while time.monotonic() < end:
            plain, inside = map(cells, self.captures())
            if any(plain) and plain == inside == last:
                return True
            last = plain
            time.sleep(STILL_SECONDS)
        return False

    def show_difference(self) -> None:
        for number, (plain, inside) in enumerate(zip(*map(cells, self.captures()), strict=False)):
            if plain != inside:
                first = next(
                    (pair for pair in zip(plain, inside, strict=False) if pair[0] != pair[1]), ""
                )
                print(f"  row {number} {first}")
                print("    tmux   |" + "".join(cell[0] for cell in plain))
                print("    muster |" + "".join(cell[0] for cell in inside))

    def stop(self) -> None:
        for socket in self.home.glob("*.sock"):
            self.run("tmux", "-S", str(socket), "kill-server")
        self.run(str(self.binary), "server", "stop")


def compare(binary: Path, name: str) -> bool:
    command, steps = PROGRAMS[name]
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        files = {
            ".config/muster/config.toml": CONFIG,
            ".config/htop/htoprc": HTOPRC,
            "sample.rs": SAMPLE,
            "tmux.conf": TMUX_CONF,
            "inner.conf": "set -g status off\nset -g prefix C-a\n",
        }
        for path, text in files.items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_text(text)
        pair, same = Pair(binary, home), 0
        try:
            pair.start(command)
            for number, keys in enumerate([[], *steps]):
                if keys:
                    pair.press(keys)
                if fault := TMUX_FAULTS.get((name, number)):
                    print(f"{name}, screen {number}, is left out: {fault}")
                    time.sleep(STILL_SECONDS)
                elif pair.agree():
                    same += 1
                else:
                    print(f"{name}, screen {number}, differs:")
                    pair.show_difference()
        finally:
            pair.stop()
    compared = sum((name, number) not in TMUX_FAULTS for number in range(len(steps) + 1))
    print(f"{name}: {same} of {compared} screens are the same")
    return same == compared


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--only", action="append", choices=PROGRAMS)
    arguments = parser.parse_args()
    outcomes = [compare(arguments.binary.resolve(), name) for name in arguments.only or PROGRAMS]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
