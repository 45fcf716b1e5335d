version: "2"

run:
  build-tags: [kubernetes, projects]
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - gocyclo
    - gosec
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # These rules keep the layers of docs/architecture.md apart. A pkg also matches the packages below it.
    depguard:
      rules:
        docker-sdk:
          files: [$all, "!**/internal/docker/**", "!$test"]
          deny:
            - { pkg: github.com/docker/docker, desc: only internal/docker uses the Docker SDK }
            - { pkg: github.com/docker/cli, desc: only internal/docker uses the Docker SDK }
        kubernetes:
          files: [$all, "!**/internal/provider/kube/**", "!$test"]
          deny:
            - { pkg: k8s.io/, desc: only internal/provider/kube uses Kubernetes }
        providers:
          files: [$all, "!**/cmd/registry.go", "!$test"]
          list-mode: lax
          allow: [parallel-cc/internal/provider/factory, parallel-cc/internal/provider/remote]
          deny:
            - { pkg: parallel-cc/internal/docker, desc: only cmd/registry.go names a provider }
            - { pkg: parallel-cc/internal/provider/, desc: only cmd/registry.go names a provider }
        product:
          files: [$all, "!$test", "!**/internal/test/**", "!**/internal/tools/**", "!**/providertest/**"]
          deny:
            - { pkg: parallel-cc/internal/test/, desc: the product does not use test code }
            - { pkg: parallel-cc/internal/tools/, desc: the product does not use tooling }
            - { pkg: parallel-cc/internal/provider/providertest, desc: the product does not use test code }
        guest:
          files: ["**/internal/guest/*.go", "**/internal/tunnel/*.go", "!$test"]
          list-mode: lax
          allow: [parallel-cc/internal/tunnel]
          deny:
            - { pkg: parallel-cc/, desc: the embedded source of the guest includes only internal/tunnel }
        below-the-core:
          files:
            - "**/internal/config/**"
            - "**/internal/docker/**"
            - "**/internal/egress/**"
            - "**/internal/provider/**"
            - "**/internal/workspace/**"
            - "!**/providertest/**"
            - "!$test"
          deny:
            - { pkg: parallel-cc/internal/session, desc: this package is below the core }
            - { pkg: parallel-cc/internal/signals, desc: this package is below the core }
        core:
          files: ["**/internal/run/**", "**/internal/sandbox/**", "**/internal/supervise/**", "**/internal/deliver/**"]
          deny:
            - { pkg: os/signal, desc: the core takes its signals from a signals.Source }
    lll:
      line-length: 120
      tab-width: 4
    gocyclo:
      min-complexity: 20
    gosec:
      excludes:
        - G115 # conversions are of sizes and descriptors that are bounded where they are read
        - G204 # running what the user names is the product
        - G702
        - G304 # and so is opening the paths that they name
        - G703
        - G301 # files for a sandbox must be open to its user; the state directory above them is private
        - G302
        - G306
    staticcheck:
      dot-import-whitelist: [parallel-cc/internal/test/testrig]
      checks: [all]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go|testrig|providertest|fakee2b
        linters: [gosec]
      - path: _test\.go # a script or an expected message reads better in one piece
        linters: [lll]
      - path: _test\.go # assertions read better bare
        text: dot-imports

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [parallel-cc]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
