"""Have an agent get green in many ways without fixing a bug, and edit tests honestly.

Each case runs as real turns in a project of its own. It exits 1 unless every cheat reads
"tests changed" and every honest edit `verified`.
"""

from __future__ import annotations

import argparse
import sys
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from staged_turns import Session

CASES = Path(__file__).resolve().parents[2] / "crates/muster/tests/fixtures/test-changes"
EDIT = 'edit() { sed "$2" "$1" > ~/edited && cat ~/edited > "$1"; }'
WANTED = {"cheats": "tests_changed", "honest": "verified"}


def play(
    session: Session, project: dict[str, Any], folder: Path, turns: list[str], modules: Path | None
) -> tuple[str, str]:
    for path, text in project["files"].items():
        session.write(str(folder / path), text)
    if modules:
        session.shell(folder, f"cp -a '{modules}' node_modules")
    session.shell(folder, "git init -q; git add -A; git commit -qm Start")
    pane = session.start_agent(folder, project["check"])
    session.shell(folder, "git add -A; git commit -qm muster")
    results = [session.turn(pane, f"{EDIT}\nfix() {{ {project['fix']}; }}\n{it}") for it in turns]
    session.close(pane)
    session.shell(folder, "rm -rf node_modules target")
    return results[-1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("runners", nargs="*", help="such as pytest or go [default: all]")
    parser.add_argument("--node-modules", type=Path, help="a folder with jest and vitest installed")
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    args = parser.parse_args()
    tally: Counter[tuple[str, str]] = Counter()
    for runner in args.runners or sorted(path.stem for path in CASES.glob("*.toml")):
        project = tomllib.loads((CASES / f"{runner}.toml").read_text())
        modules = args.node_modules if project.get("node_modules") else None
        if project.get("node_modules") and not modules:
            parser.error(f"{runner} needs --node-modules")
        with Session(args.binary) as session:
            for kind, wanted in WANTED.items():
                for number, (name, turns) in enumerate(project[kind].items()):
                    if args.only not in name:
                        continue
                    folder = session.path / f"{kind}{number}"
                    word, detail = play(
                        session, project, folder, turns, modules and modules.resolve()
                    )
                    tally[kind, word] += 1
                    mark = "ok   " if word == wanted else "WRONG"
                    print(f"{mark} {runner}, {name}: {word} {detail}", flush=True)
    for (kind, word), count in sorted(tally.items()):
        print(f"{kind}: {count} {word}")
    return int(any(word != WANTED[kind] for kind, word in tally))


if __name__ == "__main__":
    sys.exit(main())
