#!/bin/sh
# The delay-ratio study on the simulator, both ways; docs/guides/compare.md explains why they differ.
# Usage: examples/delay-ratio.sh concurrency|rate [more flags of parley compare]
set -eu

case "${1-}" in
concurrency) load="--session-concurrency 40 --ramp-up 2s" ;;
rate) load="--session-rate 20" ;;
*) echo "usage: $0 concurrency|rate [flags]" >&2; exit 2 ;;
esac
shift

# $PARLEY, or else the binary that make built, or else the one on the PATH.
parley=${PARLEY:-$(command -v ./parley || echo parley)}

# Think times are short and the cache is small, so that a run takes seconds.
# shellcheck disable=SC2086
exec "$parley" compare --vary session-delay-ratio=0.5,1,2 $load \
	--simulate --sim-cache-tokens 40000 --sim-prefill-per-token 10us --sim-decode-per-token 2ms \
	--session-turns-mean 3 --session-turn-delay-mean 800 --session-turn-delay-stddev 200 --isl 400 --osl 20 \
	--duration 12s --warmup-duration 4s "$@"
