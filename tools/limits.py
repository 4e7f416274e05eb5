#!/usr/bin/env python3
"""Write every `MAX_*` and `*_LIMIT` constant into the table that ends the page on limits."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/security-and-limits.md"
HEADING = "| Where | Limits |\n|---|---|\n"
CONSTANT = re.compile(r"const (MAX_\w+|\w+_LIMIT(?:_MS)?): \w+ =\s+([^;]+);")
UNITS = {"10": "Ki", "20": "Mi", "30": "Gi"}


def readable(name: str, value: str) -> str:
    if shift := re.fullmatch(r"(\d+) << ([123]0)", value):
        return f"{shift[1]} {UNITS[shift[2]]}{'B' if 'BYTES' in name else ''}"
    if time := re.fullmatch(r"Duration::from_(secs|millis)\((\d+)\)", value):
        return f"{time[2]} {'s' if time[1] == 'secs' else 'ms'}"
    if re.fullmatch(r"[\d_.]+", value):
        return value.replace("_", ",")
    return f"(`{value}`)"


def table() -> str:
    rows = []
    for source in sorted(ROOT.glob("crates/*/src/**/*.rs")):
        crate, _, *path = source.relative_to(ROOT / "crates").with_suffix("").parts
        found = CONSTANT.findall(source.read_text().partition("#[cfg(test)]\nmod tests {")[0])
        if found and crate != "testkit":
            place = "/".join([crate, *path]).removesuffix("/mod")
            limits = ", ".join(f"`{name}` {readable(name, value)}" for name, value in found)
            rows.append(f"| {place} | {limits} |\n")
    return HEADING + "".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if it is out of date")
    old = PAGE.read_text()
    new = old.partition(HEADING)[0] + table()
    if not parser.parse_args().check:
        PAGE.write_text(new)
    elif new != old:
        sys.exit(f"{PAGE.relative_to(ROOT)} is out of date; run `just docs`")


if __name__ == "__main__":
    main()
