# Run by `make snapshot`, which publishes nothing.
version: 2
project_name: parallel-cc

before:
  hooks:
    - make build VERSION={{ .Version }} # for the guests, which every build embeds
    - rm -rf bin/extras
    - go run -trimpath ./internal/tools/manpages bin/extras {{ .Version }}
    - ln -sf parallel-cc bin/sandbox-run

env:
  - CGO_ENABLED=0

builds:
  - goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    tags: [prebuilt]
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X main.version={{ .Version }}"]

archives:
  - id: unix
    formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [none]}]
    wrap_in_directory: true
    builds_info: &root {owner: root, group: root}
    files:
      - {src: bin/sandbox-run, strip_parent: true, info: *root}
      - {src: bin/extras/completions/*, dst: completions, info: *root}
      - {src: bin/extras/man/man1/*, dst: man/man1, info: *root}
      - {src: README.md, info: *root}
      - {src: CHANGELOG.md, info: *root}
      - {src: docs, info: *root}
      - {src: docker/README.md, info: *root}
  # Windows unpacks no links and reads no man pages.
  - id: windows
    formats: [zip]
    format_overrides: [{goos: linux, formats: [none]}, {goos: darwin, formats: [none]}]
    wrap_in_directory: true
    files:
      - {src: bin/extras/completions/*, dst: completions}
      - README.md
      - CHANGELOG.md
      - docs
      - docker/README.md

nfpms:
  - formats: [deb, rpm]
    maintainer: parallel-cc maintainers
    description: Run commands on your checkout inside a hardened sandbox
    section: devel
    # An engine may be remote, or not be needed at all.
    recommends: [git]
    contents:
      - {src: parallel-cc, dst: /usr/bin/sandbox-run, type: symlink, file_info: {mode: 0777}}
      - {src: bin/extras/completions/parallel-cc.bash, dst: /usr/share/bash-completion/completions/parallel-cc}
      - {src: bin/extras/completions/parallel-cc.fish, dst: /usr/share/fish/vendor_completions.d/parallel-cc.fish}
      - {src: bin/extras/completions/parallel-cc.bash, dst: /usr/share/bash-completion/completions/sandbox-run}
      - {src: bin/extras/completions/parallel-cc.fish, dst: /usr/share/fish/vendor_completions.d/sandbox-run.fish}
      - {src: bin/extras/completions/_parallel-cc, dst: /usr/share/zsh/vendor-completions/_parallel-cc, packager: deb}
      - {src: bin/extras/completions/_parallel-cc, dst: /usr/share/zsh/site-functions/_parallel-cc, packager: rpm}
      - {src: bin/extras/man/man1/*, dst: /usr/share/man/man1/}
      - {src: README.md, dst: /usr/share/doc/parallel-cc/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/parallel-cc/CHANGELOG.md}
      - {src: docs, dst: /usr/share/doc/parallel-cc/docs, type: tree}
      - {src: docker/README.md, dst: /usr/share/doc/parallel-cc/docker/README.md}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Env.VERSION }}"

release:
  disable: true
