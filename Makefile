# build, demo and test need only Go. test-real and lint also need micromamba: see scripts/tool.
# test-browser needs chromium on the PATH. test-cluster needs micromamba, and installs Debian's Slurm if it is missing.

# The race detector needs cgo, and so a C compiler. "make test RACE=" leaves it out.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v $$(go env CC) >/dev/null && echo -race)
# Narrows test and lint, as in "make lint PKGS=./report/...".
PKGS ?= ./...

-include test/bench/bench.mk
.DEFAULT_GOAL := build

.PHONY: build demo dist docs test test-browser test-dist test-docs test-cluster test-real validate lint

build:
	CGO_ENABLED=0 go build -o parley ./cmd/parley

demo: build
	./parley profile --simulate --num-sessions 32 --session-concurrency 8 --ramp-up 500ms \
		--session-turns-mean 3 \
		--session-turn-delay-mean 200 --session-turn-delay-stddev 100 \
		--synthetic-input-tokens-mean 200 --output-tokens-mean 20 \
		--num-prefix-prompts 2 --prefix-prompt-length 400

# Archives and checksums in dist/. "make dist PLATFORMS=linux/amd64" builds only some.
dist:
	scripts/dist $(PLATFORMS)

# Rewrites docs/reference/flags.md from the flags.
docs:
	go test ./cmd/parley -run TestFlagReference -update-reference

# These tests run without the race detector, which makes them many times slower. They parse huge inputs, repeat
# simulations or start a process for each flag, and the other tests reach their concurrent code.
NO_RACE_TESTS = TestEndlessInputIsRefused|TestCountLimits|TestLandsWithin15PercentOfASweep|TestVerdictsOnANoisyQueue
NO_RACE_TESTS := $(NO_RACE_TESTS)|TestCacheFindings|TestAStallIsJudgedByTimeLost|TestPresetsFollowTheirClosedForms|TestPageIsSmall|TestProbeFindsCostsAndLimits
NO_RACE_SCRIPTS = .*_flags|bad_input|capacity_predict|compare_faults|completion|config|convert|help|inspect|large|presets|synth|timestamps|trace_times|units|usage_hints
NO_RACE_PKGS = /(dataset|rows|picture|engine|fit)$$
NO_RACE = $(NO_RACE_TESTS)|TestScripts/^($(NO_RACE_SCRIPTS))$$

# The first command fails on a bad PKGS, which the pipes would hide.
test:
	go list $(PKGS) >/dev/null
	go list $(PKGS) | grep -Ev '$(NO_RACE_PKGS)' | xargs -r go test $(RACE) -skip '$(NO_RACE)'
	go list $(PKGS) | grep -E '$(NO_RACE_PKGS)' | CGO_ENABLED=0 xargs -r go test -skip '$(NO_RACE)'
	CGO_ENABLED=0 go test -run '$(NO_RACE)' $(PKGS)

test-browser:
	go test -tags browser -count=1 ./test/browser

test-cluster:
	test/cluster/run

test-dist: dist
	go test -tags ship -count=1 -run '^TestDist' -bench Version -benchtime 50x -v ./test/ship

# The runs mostly wait, so many go at once.
test-docs:
	go test -tags ship -count=1 -run '^TestDocs' -parallel 8 ./test/ship

test-real:
	LLAMA_SERVER=$$(scripts/tool llama-server) && \
		LLAMA_CPP_PYTHON=$$(scripts/tool llama-cpp-python) && \
		OLLAMA=$$(scripts/tool ollama) && \
		PROMETHEUS=$$(scripts/tool prometheus) && \
		PYTHON=$$(scripts/tool python) && \
		TRANSFORMERS=$$(scripts/tool transformers) && \
		export LLAMA_SERVER LLAMA_CPP_PYTHON OLLAMA PROMETHEUS PYTHON TRANSFORMERS && \
		go test -tags real -count=1 -timeout 30m -v ./test/real $(ARGS)

# Compares predictions with live runs. It is timed, so it wants two idle cores. The runs mostly wait, so they go side by side.
validate:
	LLAMA_SERVER=$$(scripts/tool llama-server) && SGLANG_ROUTER=$$(scripts/tool sglang-router) && \
		export LLAMA_SERVER SGLANG_ROUTER && \
		go test -tags real -count=1 -timeout 15m -parallel 16 -run '^TestPrediction' -v ./test/real -validate $(ARGS)

lint:
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l $$(go list -e -tags real,browser,cluster,ship -f '{{.Dir}}/*.go' $(PKGS))) && \
		if [ -n "$$unformatted" ]; then echo "run gofmt -w on:"; echo "$$unformatted"; exit 1; fi
	go vet -tags real,browser,cluster,ship $(PKGS)
	linter=$$(scripts/tool golangci-lint) && "$$linter" run --allow-parallel-runners $(PKGS)
	linter=$$(scripts/tool actionlint) && "$$linter" examples/github-actions/*.yml
