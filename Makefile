PREFIX  ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
override PREFIX := $(patsubst ~%,$(HOME)%,$(PREFIX))
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)

# ENGINE chooses the Docker engine for test, bench and soak: 28 (the default), 26,
# 20.10, installed or own. See docs/contributing/testing.md.

GO_BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false
PREBUILT := internal/guest/binary/prebuilt
LINT_VERSION := v2.15.0
LINT := .tools/golangci-lint-$(LINT_VERSION)

.PHONY: build install uninstall demo test test-unit test-projects test-kubernetes test-image test-release bench soak fuzz docs snapshot lint clean

# The guests are always rebuilt. The program identifies a guest by a hash of its
# source, so a stale binary would be taken for the current one.
build:
	GOOS=linux GOARCH=amd64 $(GO_BUILD) -ldflags='-s -w' -o $(PREBUILT)/amd64 ./internal/guest
	GOOS=linux GOARCH=arm64 $(GO_BUILD) -ldflags='-s -w' -o $(PREBUILT)/arm64 ./internal/guest
	$(GO_BUILD) -tags prebuilt -ldflags='-s -w -X main.version=$(VERSION)' -o bin/parallel-cc .

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/parallel-cc "$(DESTDIR)$(PREFIX)/bin/parallel-cc"
	ln -sf parallel-cc "$(DESTDIR)$(PREFIX)/bin/sandbox-run"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/parallel-cc" "$(DESTDIR)$(PREFIX)/bin/sandbox-run"

demo: build
	@scripts/demo.sh

test: build
	@scripts/test.sh $(TESTFLAGS)

# These variables are unset so that a test which lacks an engine or a tool skips.
test-unit:
	env -u CI -u PARALLEL_CC_TEST_ENGINE -u PARALLEL_CC_TEST_PROGRAM CGO_ENABLED=0 go test $(TESTFLAGS) ./...

test-projects: build
	@scripts/test-projects.sh $(TESTFLAGS)

test-kubernetes: build
	@scripts/test-kubernetes.sh $(TESTFLAGS)

test-image: build
	@scripts/test-image.sh

bench: build
	$(GO_BUILD) -o bin/bench ./internal/tools/bench
	@scripts/bench.sh $(CASES)

soak: build
	@scripts/soak.sh $(SOAKFLAGS)

fuzz:
	@scripts/fuzz.sh $(FUZZTIME)

# A unit test fails if these generated pages are out of date.
docs:
	CGO_ENABLED=0 go run -trimpath -buildvcs=false ./internal/tools/reference docs/reference

snapshot:
	@scripts/snapshot.sh

test-release: snapshot
	@scripts/test-release.sh

# The linters use the same settings as GO_BUILD, so that they share its build cache
# and each dependency is compiled only once for each system.
lint $(LINT): export CGO_ENABLED := 0
lint $(LINT): export GOFLAGS := -trimpath -buildvcs=false $(GOFLAGS)

# The memory limit leaves room for the tests, which CI runs at the same time as the linters.
lint: $(LINT)
	GOMEMLIMIT=1500MiB $(LINT) run ./...
	for system in linux darwin windows; do \
		GOOS=$$system go build ./... && GOOS=$$system go vet ./... || exit 1; \
	done
	go mod tidy -diff

$(LINT):
	GOBIN="$(CURDIR)/.tools" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv .tools/golangci-lint $@

clean:
	rm -rf bin dist $(PREBUILT)
