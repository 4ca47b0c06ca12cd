# build, demo and test need only Go. test-real and lint also need micromamba: see scripts/tool.
# test-browser needs chromium on the PATH. test-cluster needs micromamba, and installs Debian's Slurm if it is missing.

# The race detector needs cgo, and so a C compiler. "make test RACE=" leaves it out.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v $$(go env CC) >/dev/null && echo -race)
# Narrows test and lint, as in "make lint PKGS=./report/...".
PKGS ?= ./...

-include test/bench/bench.mk
.DEFAULT_GOAL := build

.PHONY: build demo test test-browser test-cluster test-real lint

build:
	CGO_ENABLED=0 go build -o parley ./cmd/parley

demo: build
	./parley profile --simulate --num-sessions 32 --session-concurrency 8 --ramp-up 500ms \
		--session-turns-mean 3 \
		--session-turn-delay-mean 200 --session-turn-delay-stddev 100 \
		--synthetic-input-tokens-mean 200 --output-tokens-mean 20 \
		--num-prefix-prompts 2 --prefix-prompt-length 400

test:
	go test $(RACE) $(PKGS)

test-browser:
	go test -tags browser -count=1 ./test/browser

test-cluster:
	test/cluster/run

test-real:
	LLAMA_SERVER=$$(scripts/tool llama-server) && \
		LLAMA_CPP_PYTHON=$$(scripts/tool llama-cpp-python) && \
		OLLAMA=$$(scripts/tool ollama) && \
		export LLAMA_SERVER LLAMA_CPP_PYTHON OLLAMA && \
		go test -tags real -count=1 -timeout 30m -v ./test/real

lint:
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l $$(go list -e -tags real,browser,cluster -f '{{.Dir}}/*.go' $(PKGS))) && \
		if [ -n "$$unformatted" ]; then echo "run gofmt -w on:"; echo "$$unformatted"; exit 1; fi
	go vet -tags real,browser,cluster $(PKGS)
	linter=$$(scripts/tool golangci-lint) && "$$linter" run --allow-parallel-runners $(PKGS)
