GO      ?= go
PREFIX  ?= /usr/local
COMMIT  := $(shell git describe --always --dirty 2>/dev/null)
LDFLAGS := -s -w -X github.com/gate/gate/gate/verdict.commit=$(COMMIT)
BINARY  := out/bin/gate
NOTICES := out/NOTICES
EXAMPLE := fixtures/example
DIST    := out/dist
TARGETS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: build install dist demo test test-all test-hosts lint bench stress fuzz clean

build: $(NOTICES)
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags '$(LDFLAGS)' -o $(BINARY) ./cmd/gate

# Built only if it is stale, so that `make && sudo make install` needs no Go as root.
$(BINARY): go.mod go.sum $(shell find cmd census fixtures gate sandbox subject -name testdata -prune -o \( -name '*.go' -o -name '*.py' \) -print)
	$(MAKE) build

$(NOTICES): go.mod go.sum .ci/notices
	GO='$(GO)' sh .ci/notices '$@'

install: $(NOTICES) $(BINARY)
	NOTICES='$(NOTICES)' sh .ci/install '$(BINARY)' '$(BINARY)' '$(DESTDIR)' '$(PREFIX)'

dist: $(NOTICES) $(BINARY)
	NOTICES='$(NOTICES)' GO='$(GO)' LDFLAGS='$(LDFLAGS)' sh .ci/dist '$(BINARY)' '$(DIST)' $(TARGETS)

demo: build
	rm -rf out/demo && mkdir out/demo && cp $(EXAMPLE)/collector.py out/demo
	@printf '\n# Record one real run of the collector. Its writes are redirected.\n'
	$(BINARY) record out/demo/collector.py --plan out/demo/gate.toml --yes -- --out -
	@printf '\n# A new version with a wrong unit fails, and the value is named:\n'
	sed 's/\* 1024/* 1000/' out/demo/collector.py > out/demo/wrong.py
	$(BINARY) run out/demo/wrong.py --plan out/demo/gate.toml; test $$? -eq 1
	@printf '\n# A right one passes, and exactly those bytes are adopted:\n'
	sed 's/\* 1024/<< 10/' out/demo/collector.py > out/demo/right.py
	$(BINARY) run out/demo/right.py --plan out/demo/gate.toml --json out/demo/verdict.json
	$(BINARY) adopt --state out/demo/state out/demo/verdict.json out/demo/right.py out/demo/collector.py
	@printf '\n# A rewrite that can never alert gives the recorded output, and fails on a variation of its input:\n'
	mkdir out/demo/alert && cp $(EXAMPLE)/alert/check_queue.sh out/demo/alert && echo 12 > out/demo/alert/depth
	$(BINARY) record out/demo/alert/check_queue.sh --plan out/demo/alert/gate.toml --yes -- '$(CURDIR)/out/demo/alert/depth'
	sed 's/"$$depth" -ge/"$${#depth}" -ge/' out/demo/alert/check_queue.sh > out/demo/alert/silent.sh
	$(BINARY) run out/demo/alert/silent.sh; test $$? -eq 1
	@printf '\n# A plan written by hand, and the suite that proves it:\n'
	$(BINARY) run $(EXAMPLE)/collector.py --json out/verdict.json
	$(BINARY) suite $(EXAMPLE)/suite.toml --json out/suite.json --junit out/suite.xml
	@printf '\n# One stray byte in a comment, and the same script is refused:\n'
	@{ cat $(EXAMPLE)/collector.py; printf '# caf\351\n'; } > out/stray-byte.py
	$(BINARY) run out/stray-byte.py; test $$? -eq 2

# RACE=1 needs a C compiler, so it is not the default. Some tests build the binary, which the cache cannot see.
PACKAGES ?= ./...
test:
	$(if $(RACE),CGO_ENABLED=1 GOFLAGS=-race,CGO_ENABLED=0) $(GO) test -count 1 -timeout 40m $(PACKAGES)

# This runs whole what `make test` samples, such as the levels, and adds packaging, the playbook and every interpreter.
test-all:
	GATE_TEST_ALL=1 $(MAKE) test

# The isolation tests, in a default container and in virtual machines. It needs Debian and root:
# see docs/internals/sandbox.md.
HOSTS ?= container 6.1-amd64 6.1-arm64 5.10-amd64
test-hosts:
	TESTS='$(TESTS)' bash .ci/hosts/run $(HOSTS)

lint:
	@test -z "$$(gofmt -l .)" || { gofmt -l .; echo 'run gofmt -w .'; exit 1; }
	$(GO) vet -tags stress ./...
	GOOS=darwin $(GO) vet ./...
	GOARCH=arm64 $(GO) vet ./...
	staticcheck -tags stress ./...
	ruff check --no-cache .
	ruff format --no-cache --check .
	for file in $$(git ls-files '*.py' ':!*/testdata/*'); do mypy --strict --cache-dir out/mypy $$file || exit 1; done

# Each benchmark does its own repeating. BENCH=Peers runs only the comparisons.
BENCH ?= Peers|Searches|Growth
bench:
	CGO_ENABLED=0 $(GO) test ./cmd/gate -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 60m

# The load runs only in a virtual machine. It needs what test-hosts does.
stress:
	TESTS='$(TESTS)' bash .ci/hosts/run stress

fuzz:
	bash .ci/fuzz

clean:
	find out -mindepth 1 ! -path out/README.md ! -path out/.gitignore -delete
