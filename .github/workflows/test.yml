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
      - uses: actions/checkout@v5
      - run: rustup update stable && rustup default stable
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: Swatinem/rust-cache@v2
      # The tests mock a cgroup in a user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test

  oldest-rust:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup update 1.95 && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - run: scripts/test quick

  desktop:
    # The shaders run through Metal on the runner's virtual GPU, and through DX12 on WARP, which is part of Windows.
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && rustup default stable
      - uses: Swatinem/rust-cache@v2
      - run: cargo run --locked -- devices --check
      - run: cargo test --locked --workspace -- --skip lammps
      - name: A wildcard that no shell expands
        if: runner.os == 'Windows'
        shell: cmd
        run: target\debug\grainpack pack && target\debug\grainpack verify junkyard/*.mat
