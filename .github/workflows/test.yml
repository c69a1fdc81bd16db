name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", command: .ci/run }
          - { python: "3.14", command: .ci/run }
          - { python: "3.11", command: make lower-bounds-test }
          - { python: "3.11", command: make package-test }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: ${{ matrix.command }}

  other-systems:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install OpenMP, which LightGBM needs
        if: runner.os == 'macOS'
        run: brew install libomp
      - run: python -m pip install ".[dev,dask,catboost,serve,xgboost]"
      - run: python -m pytest --quiet --numprocesses auto
        env:
          # The tests read and write their own text files as UTF-8.
          PYTHONUTF8: "1"
