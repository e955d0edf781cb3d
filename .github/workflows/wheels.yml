name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths:
      - .github/workflows/wheels.yml
      - MANIFEST.in
      - cibuildwheel.toml
      - pyproject.toml
      - setup.py
      - src/**
      - tests/*platform*
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: python -m pip install build twine
      - run: python -m build --sdist
      - run: twine check --strict dist/*
      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: ls "dist/cart_core-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v7
        with:
          name: dist-source
          path: dist/*.tar.gz
          if-no-files-found: error

  # Building from the sdist proves that it is complete.
  wheels:
    name: ${{ matrix.target }}
    needs: sdist
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: manylinux_x86_64, os: ubuntu-24.04 }
          - { target: musllinux_x86_64, os: ubuntu-24.04 }
          - { target: manylinux_aarch64, os: ubuntu-24.04-arm }
          - { target: musllinux_aarch64, os: ubuntu-24.04-arm }
          # GitHub is retiring its Intel Macs, so this is cross-compiled, and tested under Rosetta.
          - { target: macosx_x86_64, os: macos-26, archs: x86_64 }
          - { target: macosx_arm64, os: macos-26 }
          - { target: win_amd64, os: windows-2025 }
          - { target: win_arm64, os: windows-11-arm }
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist-source
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: python -m pip install "cibuildwheel>=4.4,<5"
      - name: Build and test
        shell: bash
        env:
          CIBW_ARCHS: ${{ matrix.archs || 'native' }}
          CIBW_BUILD: cp*-${{ matrix.target }}
        run: cibuildwheel --config-file "{package}/cibuildwheel.toml" cart_core-*.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.target }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  tests:
    if: github.ref_type == 'tag'
    uses: ./.github/workflows/tests.yml

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [sdist, wheels, tests]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
