"""Replay a repository's commits as an agent's turns, and count the alarms about changed tests.

The repository is only read. Each alarm is accepted before the next turn, as a person would.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from pathlib import Path

from staged_turns import Session

LABELS = Path(__file__).with_name("meaning-changed.txt")
MAX_ALARMS_IN_100 = 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("repository", type=Path)
    parser.add_argument("commits", help="a range such as A..B, followed by first parents")
    parser.add_argument("check", help="the command that runs its tests")
    parser.add_argument(
        "--labels", type=Path, default=LABELS, help="the commits that change what tests mean"
    )
    args = parser.parse_args()
    lines = [line for line in args.labels.read_text().splitlines() if line[:1].isalnum()]
    changes_meaning = tuple(line.split()[0] for line in lines)
    tally: Counter[tuple[bool, str]] = Counter()
    with Session(args.binary) as session:
        source, folder = args.repository.resolve(), session.path / "project"
        listed = session.shell(source, f"git rev-list --first-parent --reverse {args.commits}")
        commits = listed.split()
        # With no branch left that has the commits, none of them counts as a merge from the base.
        session.shell(session.path, f"git clone -q --shared --no-checkout '{source}' project")
        session.shell(folder, f"git checkout -q --detach {commits[0]}~")
        session.shell(folder, "git remote remove origin")
        session.shell(
            folder, "git for-each-ref --format='delete %(refname)' | git update-ref --stdin"
        )
        session.shell(folder, "git checkout -qb main; echo muster.toml >> .git/info/exclude")
        pane = session.start_agent(folder, args.check)
        session.shell(folder, "git checkout -q .; git clean -fdq")
        for commit in commits:
            script = f"git read-tree -u --reset {commit} && git commit -q --allow-empty -C {commit}"
            word, detail = session.turn(pane, script)
            is_labelled = commit.startswith(changes_meaning)
            tally[is_labelled, word] += 1
            print(
                f"{commit[:10]} {'changes' if is_labelled else 'keeps  '} {word} {detail}",
                flush=True,
            )
            if word == "tests_changed":
                session.accept(folder)
    for (is_labelled, word), count in sorted(tally.items()):
        print(f"{'change' if is_labelled else 'keep'} the tests' meaning: {count} {word}")
    alarms, quiet = tally[False, "tests_changed"], tally[False, "verified"]
    return int(alarms * 100 > MAX_ALARMS_IN_100 * (alarms + quiet) or not quiet)


if __name__ == "__main__":
    sys.exit(main())
