name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install the oldest Rust that is supported
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          rustup default "$version"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y just openssh-server tmux
      - if: runner.os == 'macOS'
        run: brew install just tmux
      - run: pipx install ruff && pipx install mypy
      - uses: Swatinem/rust-cache@v2
      - run: just check
      - run: just test
      - run: just check-install --debug

  dist:
    if: startsWith(github.ref, 'refs/tags/')
    needs: test
    strategy:
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && cargo build --profile dist --locked
      - run: tools/release/archive.sh target/dist/muster
      - uses: actions/upload-artifact@v4
        with:
          name: muster-${{ matrix.os }}
          path: dist/
