PREFIX   ?= /usr/local
VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
FUZZTIME ?= 30s
# Seconds for each stress tool, and the percentage of the full scale.
STRESSTIME ?= 30
SCALE      ?= 100
# How many random histories are played, and how long commits race with git.
HISTORIES ?= 5000
RACETIME  ?= 10m
PLATFORMS ?= linux/amd64 linux/arm64

MODULE   := github.com/snapfs-go/snapfs
PROGRAMS := snapfs snapfsd snapfs-review
BIN      := bin
SHARE    := bin/share

PYTHON := python internal/run/plugin examples/plugin

# What the targets need beyond Go is listed in scripts/dependencies.txt.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build api share install uninstall dist test race macos lint demo bench cover fuzz stress scale histories race-git engines bench-engines screenshots bench-review clean

GOBUILD = CGO_ENABLED=0 go build -ldflags '-s -w -X $(MODULE)/internal/version.Version=$(VERSION)'

build:
	$(GOBUILD) -o $(BIN)/ $(PROGRAMS:%=./cmd/%)

# The OpenAPI document and the clients' types, from internal/rpc/api. A test fails if they are stale.
api:
	go run ./internal/rpc/apigen

# Completions and man pages.
share: build
	scripts/share.sh $(BIN)/snapfs $(SHARE)

# snapfs looks for the other programs beside itself.
install: share
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 $(PROGRAMS:%=$(BIN)/%) '$(DESTDIR)$(PREFIX)/bin'
	for file in $$(cd $(SHARE) && find . -type f); do \
		to='$(DESTDIR)$(PREFIX)/share'/$$file; \
		(umask 022 && mkdir -p "$${to%/*}") && install -m 644 $(SHARE)/$$file "$$to" || exit; \
	done

uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -f $(PROGRAMS:%=bin/%) $(PROGRAMS:%=share/man/man1/%.1) share/man/man1/snapfs-*.1 \
		share/bash-completion/completions/snapfs share/zsh/site-functions/_snapfs share/fish/vendor_completions.d/snapfs.fish

dist: share
	@scripts/dependencies.sh dist
	rm -rf dist
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		GOOS=$$os GOARCH=$$arch $(GOBUILD) -trimpath -o $(BIN)/$$platform/ $(PROGRAMS:%=./cmd/%) && \
		scripts/package.sh $(BIN)/$$platform $(SHARE) $$os $$arch $(VERSION) dist || exit; \
	done
	cd dist && sha256sum snapfs* >SHA256SUMS

# These packages run under the race detector instead of without it. SQLite is generated
# Go that would take minutes to optimise and instrument.
RACED := cas|snapshot|fusefs|internal/engine(/.*)?|internal/rpc/server
GORACE_TEST = CGO_ENABLED=1 go test -timeout 15m -race -gcflags='github.com/ncruces/go-sqlite3-wasm/...=-N -l -race=false'

test:
	@scripts/dependencies.sh test
	umask 022 && packages=$$(go list -buildvcs=false ./...) && \
		CGO_ENABLED=0 go test -timeout 20m $$(echo "$$packages" | grep -Ev '^$(MODULE)/($(RACED))$$') && \
		$(GORACE_TEST) $$(echo "$$packages" | grep -E '^$(MODULE)/($(RACED))$$')

# The linked API under the race detector too.
race:
	@scripts/dependencies.sh test
	$(GORACE_TEST) . ./internal/engine/... ./internal/rpc/server

# This compiles every dependency again, which takes minutes.
macos:
	CGO_ENABLED=0 GOOS=darwin go vet -gcflags='all=-N -l' ./...

# golangci-lint caches findings with their paths, but keys them by content. A cache that
# two checkouts share replays one's findings in the other, past its nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/golangci-lint-cache
lint:
	@scripts/dependencies.sh lint
	CGO_ENABLED=0 go vet ./...
	CGO_ENABLED=0 golangci-lint run --allow-parallel-runners
	shellcheck .ci/run scripts/*.sh scripts/deb/post* integration/compat/testdata/*.sh
	ruff check --no-cache $(PYTHON) integration/compat integration/runner
	ruff format --no-cache --check $(PYTHON) integration/compat integration/runner
	biome ci --colors=off --error-on-warnings
	tsc -p internal/review
	tsc -p typescript --noEmit
	mypy --strict --cache-dir .tools/mypy-cache --exclude '/(tests|testdata)/' $(PYTHON)

demo: build
	@scripts/dependencies.sh demo
	@PATH="$(CURDIR)/bin:$$PATH" scripts/demo.sh

# BENCH takes further flags, as in: make bench BENCH='--rows history'
# Unless DOCKER_HOST names a container engine, root gets a private one.
bench: build
	@scripts/dependencies.sh bench
	scripts/with-engine.sh bin/snapfs bench "$$(go env GOROOT)/src" --full --out bin/bench $(BENCH)

cover:
	@scripts/dependencies.sh test
	scripts/cover.sh bin/cover.out

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

# docs/testing.md describes these two.
stress:
	@scripts/dependencies.sh stress
	SNAPFS_TEST_STRESS=$(STRESSTIME) SNAPFS_TEST_LIMIT=1h go test -count=1 -v -timeout 0 -run '^TestStress$$' ./integration/durability

scale:
	@scripts/dependencies.sh scale
	SNAPFS_TEST_SCALE=$(SCALE) SNAPFS_TEST_LIMIT=1h go test -count=1 -v -timeout 0 -run '^TestScale$$' ./integration/durability

# The histories are played in memory where the machine allows it.
histories:
	@scripts/dependencies.sh histories
	TMPDIR=$(or $(wildcard /dev/shm),/tmp) SNAPFS_TEST_HISTORIES=$(HISTORIES) go test -count=1 -timeout 2h ./integration/histories

race-git:
	@scripts/dependencies.sh race-git
	SNAPFS_TEST_RACE=$(RACETIME) SNAPFS_TEST_LIMIT=24h go test -count=1 -v -timeout 0 -run '^TestCommitRacesWithGit$$' ./integration

# The container tests, and the benchmark of a container's step, in every set-up. Both need root.
ENGINES = SNAPFS_TEST_ENGINES='$(CURDIR)/.tools/engines' SNAPFS_TEST_LIMIT=30m

engines:
	@scripts/dependencies.sh engines
	scripts/engines.sh .tools/engines
	$(ENGINES) go test -count=1 -v -timeout 0 -run '^TestSetUps$$' ./integration/containers

bench-engines:
	@scripts/dependencies.sh engines
	scripts/engines.sh .tools/engines
	$(ENGINES) SNAPFS_TEST_BENCH=1 go test -count=1 -v -timeout 0 -run '^TestBenchInSetUps$$' ./integration/containers

# Every view of the review page in both themes, in bin/screenshots, and the one in the docs.
screenshots:
	@scripts/dependencies.sh screenshots
	mkdir -p bin/screenshots
	SNAPFS_TEST_SCREENSHOTS='$(CURDIR)/bin/screenshots' SNAPFS_TEST_LIMIT=10m go test -count=1 -run '^TestScreenshots$$' ./integration/review
	cp bin/screenshots/uncommitted-light.png docs/review.png

bench-review:
	@scripts/dependencies.sh bench-review
	SNAPFS_TEST_BENCH=1 SNAPFS_TEST_LIMIT=1h go test -count=1 -v -timeout 0 -run '^TestBesideDifit$$' ./integration/review

clean:
	rm -rf bin dist
