---
name: Test
"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
permissions:
  contents: read
jobs:
  make:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest]
        target: [test, test-ecosystem, test-newest, test-oldest, test-adoption]
        include:
          - {os: macos-latest, target: test-portable}
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade test checks out an earlier commit.
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          # The last one becomes python3.
          python-version: |
            3.10
            3.13
            3.11
      - run: make ${{ matrix.target }}
