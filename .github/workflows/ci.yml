name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: ${{ github.event_name == 'schedule' && 'Latest Pi' || 'Pinned Pi' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: sudo apt-get update && sudo apt-get install -y tmux
      # We wrap some of Pi's methods, so a new release can break us with no change of ours.
      - name: Use the latest Pi
        if: github.event_name == 'schedule'
        run: echo "NEWEST_PI=$(npm view @earendil-works/pi-coding-agent version)" >> "$GITHUB_ENV"
      - run: .ci/run
