name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    # The runner has no GPU, so the shaders run on lavapipe, which scripts/test installs.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: Swatinem/rust-cache@v2
      - run: scripts/test

  quick:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, rust: "1.95" }
          - { os: macos-latest, rust: stable }
          - { os: windows-latest, rust: stable }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup update ${{ matrix.rust }} && rustup default ${{ matrix.rust }}
      - uses: Swatinem/rust-cache@v2
      - run: scripts/test quick
        shell: bash
