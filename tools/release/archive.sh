#!/usr/bin/env bash
# Usage: archive.sh MUSTER
# Packs a binary into dist/, laid out to be unpacked over a prefix such as ~/.local.
set -euo pipefail
muster=$(realpath "${1:?usage: archive.sh MUSTER}")
cd "$(dirname "$0")/../.."

name=$("$muster" --version | tr ' ' -)-$(rustc --print host-tuple)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
share=$scratch/$name/share
mkdir -p dist "$scratch/$name/bin" \
    "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/muster}

cp "$muster" "$scratch/$name/bin/muster"
"$muster" completion bash >"$share/bash-completion/completions/muster"
"$muster" completion zsh >"$share/zsh/site-functions/_muster"
"$muster" completion fish >"$share/fish/vendor_completions.d/muster.fish"
"$muster" reference --man "$share/man/man1"
cp -R ./*.md LICENSE-APACHE LICENSE-MIT docs "$share/doc/muster"

tar -C "$scratch" -czf "dist/$name.tar.gz" "$name"
(cd dist && shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256")
echo "dist/$name.tar.gz"
