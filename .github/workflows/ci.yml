name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # a test builds an earlier release
      - uses: actions/setup-go@v5
        with:
          go-version: 1.26.x
      - name: Allow user namespaces, which rootless Podman and the native provider need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Test and lint
        run: sudo env "PATH=$PATH" "GOCACHE=$(go env GOCACHE)" "GOMODCACHE=$(go env GOMODCACHE)" .ci/run

  # These runners have no engine for Linux containers.
  other:
    name: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - name: Keep line endings
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: 1.26.x
      - name: Build
        run: go build -o bin/ .
      - name: Vet
        run: go vet ./...
      - name: Smoke run
        run: |
          export PARALLEL_CC_HOME=$RUNNER_TEMP/state DOCKER_HOST=unix:///no-engine.sock
          bin/parallel-cc version
          bin/parallel-cc sandbox-run --help
          bin/parallel-cc config set providers.docker.memoryLimit 1g
          bin/parallel-cc config get providers.docker.memoryLimit | grep 1g
          code=0
          bin/parallel-cc sandbox-run --provider docker -- true || code=$?
          test "$code" = 125
      # With CI set, a test that lacks an engine would fail rather than skip.
      - name: Tests that need no engine
        run: env -u CI go test ./...
