#!/usr/bin/env bash
# Runs each benchmark of whole processes on the given binary, beside the peers that are installed.
set -uo pipefail
muster=${1:?usage: all.sh MUSTER}
here=$(dirname "$0")
status=0

run() {
    printf '\n## %s\n\n' "$1"
    python3 "$here/$1.py" "${@:2}" || status=1
}

peers=()
for peer in tmux zellij herdr; do
    path=$(command -v "$peer") && peers+=("$peer=$path")
done
run race "muster=$muster" "${peers[@]}"
run scale "$muster"
run fleet "$muster"
run recovery "$muster"
if tmux=$(command -v tmux) && PATH=$PATH:/usr/sbin command -v sshd >/dev/null; then
    run remote "$muster" "$tmux"
else
    echo "Skipping the remote benchmark: it needs tmux and sshd." >&2
fi
run ledger "$muster"
run turns "$muster"
run review "$muster"
run landing "$muster"
run workflow "$muster"
exit "$status"
