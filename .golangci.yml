version: "2"

run:
  build-tags: [kubernetes]
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - durationcheck
    - errorlint
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - gocyclo
    - gosec
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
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
