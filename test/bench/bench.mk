# Linux, two idle cores, about eight minutes: see docs/validation.md.
# "make bench BENCH='truth live'" runs a part. NYANN_BENCH=/path/to/nyann-bench adds that comparison.
# "make bench BENCH=peers" installs AIPerf and GuideLLM with micromamba, and runs them beside Parley.
.PHONY: bench
bench: build
	$(if $(filter peers,$(BENCH)),AIPERF=$$(scripts/tool aiperf) && GUIDELLM=$$(scripts/tool guidellm) && export AIPERF GUIDELLM &&) \
		CGO_ENABLED=0 go run ./test/bench -parley ./parley $(BENCH)

# Reads a million rows, against Python's json; needs python3.
.PHONY: bench-load
bench-load:
	go test ./dataset -run '^$$' -bench '^BenchmarkLoad$$' -benchtime 1x
