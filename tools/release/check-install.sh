#!/usr/bin/env bash
# Usage: check-install.sh [FLAGS OF CARGO INSTALL, such as --debug]
# Installs the last commit from git and from its packaged crates, deletes the sources, and uses
# each binary in a scratch home.
set -euo pipefail
cd "$(dirname "$0")/../.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
scratch=$(mktemp -d /tmp/muster-install.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
sources=$scratch/sources

git clone --quiet . "$sources/repository"
git -C "$sources/repository" checkout --quiet -B release
cargo install --locked --git "file://$sources/repository" muster-mux --root "$scratch/git" "$@"

(cd "$sources/repository" && cargo package --workspace --locked --no-verify --target-dir "$sources")
# The crates are on no registry yet, so each is pointed at the others' unpacked archives.
echo '[patch.crates-io]' >"$sources/patch.toml"
for archive in "$sources"/package/*.crate; do
    tar -C "$sources" -xzf "$archive"
    crate=$(basename "$archive" .crate)
    echo "${crate%-*} = { path = '$sources/$crate' }" >>"$sources/patch.toml"
done
(cd "$sources"/muster-mux-* && cargo metadata --config "$sources/patch.toml" --format-version 1 >/dev/null)
cargo install --locked --config "$sources/patch.toml" --path "$sources"/muster-mux-* \
    --root "$scratch/crates" "$@"
rm -rf "$sources"

use() {
    set -eu
    cd
    trap 'muster server stop >/dev/null' EXIT
    muster server start
    muster workspace create >/dev/null
    pane=$(muster pane list | sed 's/.*"pane_id":"\([^"]*\)".*/\1/')
    muster pane run "$pane" 'echo $((6 * 7))th'
    muster pane wait-output "$pane" --match 42th --timeout 30000 >/dev/null
    muster server agent-manifests | grep claude >/dev/null
    muster route 'Migrate the user database to Postgres' | grep planned >/dev/null
    muster skill | grep '^name: ' >/dev/null
    muster workflow run review --runner-command "echo '{\"findings\": []}'"

    mkdir -p .config/muster/agent-detection
    echo "id = 'helper'" >.config/muster/agent-detection/helper.toml
    cat >bin/helper <<'AGENT'
#!/bin/sh
report() { printf '\033]7501;state=%s:app=helper\033\\' "$1"; }
printf '\033[?2004h'; report idle
while read -r _; do report working; touch fixed; report done; done
AGENT
    chmod +x bin/helper
    git config --global user.name Test
    git config --global user.email test@example.org
    git init --quiet --initial-branch main shop
    cd shop
    muster init --check 'test -e fixed' >/dev/null
    git add --all
    git commit --quiet --message Start
    muster new 'Fix the typo' --name typo --agent helper
    muster agent wait typo --until verified --timeout 60000 >/dev/null
    muster land typo
    test -e fixed
}
for way in git crates; do
    env -i HOME="$scratch/$way" PATH="$scratch/$way/bin:$(dirname "$(command -v git)"):/usr/bin:/bin" SHELL=/bin/sh \
        bash -c "$(declare -f use); use"
    echo "The binary from $way works."
done
