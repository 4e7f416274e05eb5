#!/usr/bin/env python3
"""Write a linker script that gathers the functions which run between a key and its echo.

    hot_code.py MUSTER SCRIPT

MUSTER must have its symbols. It is sampled with perf while a client types. Linux only.
"""

from __future__ import annotations

import argparse
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import closing
from itertools import accumulate
from pathlib import Path

from harness import Home
from race import PROMPT, Mux

PROGRAMS = ("exec cat", 'exec claude "$HOME/prompt.py"') * 15
TEXT = "Rename the café's tests, 다시. " * 5
SAMPLES_PER_SECOND = 20_000
# The client prefetches all of it, so it must fit in a core's second-level cache.
MAX_BYTES = 256 << 10
HEADER = "/* The code that runs between a key and its echo. `just hot-code` writes this file. */"


def sample(binary: str, program: str) -> list[str]:
    """The binary's function that each sample fell in."""
    with Home(binary) as home:
        home.write("prompt.py", PROMPT)
        data = str(home.path / "perf.data")
        with closing(Mux("muster", home).start(program)) as terminal:
            pids = ",".join(map(str, home.pids(of_binary=True)))
            record = f"record -q -e cpu-clock:u -F {SAMPLES_PER_SECOND} -p {pids} -o".split()
            with subprocess.Popen(["perf", *record, data]) as perf:
                for key in TEXT:
                    terminal.type(key)
                    terminal.drain(0.015)
                perf.send_signal(signal.SIGINT)
        script = ["perf", "script", "--no-demangle", "-F", "ip,sym", "--dsos", home.binary]
        lines = subprocess.check_output([*script, "-i", data], text=True).splitlines()
        return [line.split()[1] for line in lines]


def pattern(symbol: str) -> str:
    """Matches the symbol in other builds too, by leaving out its hashes."""
    symbol = re.sub(r"(\.llvm)?\.\d+$", "", symbol)
    if symbol.startswith("_R"):
        return re.sub(r"(Cs[0-9A-Za-z]+_|B[0-9A-Za-z]{0,3}_)", "*", symbol)
    return re.sub(r"17h[0-9a-f]{16}E$", "17h*", symbol)


def sizes(binary: str) -> Counter[str]:
    """How many bytes each pattern brings in. A generic function's brings all its instances."""
    total: Counter[str] = Counter()
    for line in subprocess.check_output(["nm", "--print-size", binary], text=True).splitlines():
        match line.split():
            case [_, size, "t" | "T", symbol] if symbol.startswith(("_ZN", "_R")):
                total[pattern(symbol)] += int(size, 16)
    return total


def densest(samples: Counter[str], size: Counter[str]) -> list[str]:
    """The patterns with the most samples for their size, as many as fit."""
    ranked = sorted(samples.keys() & size.keys(), key=lambda name: size[name] / samples[name])
    totals = accumulate(size[name] for name in ranked)
    return [name for name, total in zip(ranked, totals, strict=True) if total <= MAX_BYTES]


def linker_script(patterns: list[str]) -> str:
    lines = [f"    *(.text.{name} .text.unlikely.{name})" for name in patterns]
    return "\n".join(
        [HEADER, "SECTIONS {", "  hot_code : {", "    *(hot_code)", *lines, "  }"]
        + ["} INSERT BEFORE .text;"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("muster")
    parser.add_argument("script", type=Path)
    args = parser.parse_args()
    binary = args.muster
    if not (size := sizes(binary)):
        sys.exit(f"{binary} has no symbols")
    samples = Counter(pattern(symbol) for program in PROGRAMS for symbol in sample(binary, program))
    args.script.write_text(linker_script(sorted(densest(samples, size))) + "\n")


if __name__ == "__main__":
    main()
