name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    name: Lint, tests, sanitizers and installs
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: .ci/run

  oldest:
    name: Oldest declared dependencies
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: .ci/platforms oldest

  # Only wheels.yml covers Intel Macs, and Windows on ARM64, which lacks some test dependencies.
  suite:
    name: ${{ matrix.os }}, Python ${{ matrix.python }} ${{ matrix.compiler }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.15" }
          - { os: ubuntu-24.04-arm, python: "3.15" }
          - { os: macos-26, python: "3.15" }
          - { os: windows-2025, python: "3.15" }
          - { os: windows-2025, python: "3.14", compiler: msvc }
    env:
      CART_CORE_COMPILER: ${{ matrix.compiler }}
      # Keeps the checkout, which has no compiled core, off the path of child processes too.
      PYTHONSAFEPATH: "1"
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --prefer-binary ".[test]"
      # Only .ci/run installs the engines that run exports. With CI empty, their tests skip.
      - run: CI='' pytest
        shell: bash
