# Fails a pull request whose server is slower than the baseline, or misses its latency limits.
# Copy it to .github/workflows/, and set these repository variables:
#   PARLEY_REPOSITORY, PARLEY_REF  where to build Parley from, as OWNER/NAME and a tag or commit
#   BASELINE_URL, CANDIDATE_URL    two servers that are alike but for the change, and otherwise idle
name: Latency

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# Two jobs at once would slow each other's servers.
concurrency: latency

jobs:
  compare:
    runs-on: ubuntu-latest # For steadier times, use a runner near the servers.
    timeout-minutes: 60
    env:
      WORKLOAD: >-
        --preset chat --num-sessions 100 --session-concurrency 20 --session-delay-ratio 0.1
        --goodput ttft:2s itl:100 --repeats 3 --max-failures 10
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.PARLEY_REPOSITORY }}
          ref: ${{ vars.PARLEY_REF }}

      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod

      - name: Install Parley
        run: go install ./cmd/parley

      - name: Measure the baseline
        env:
          URL: ${{ vars.BASELINE_URL }}
        run: |
          read -ra workload <<<"$WORKLOAD"
          parley profile --url "$URL" "${workload[@]}" --artifact-dir results/baseline

      - name: Measure the candidate
        id: candidate
        env:
          URL: ${{ vars.CANDIDATE_URL }}
        run: |
          read -ra workload <<<"$WORKLOAD"
          parley profile --url "$URL" "${workload[@]}" --attainment 95% --artifact-dir results/candidate

      - name: Compare
        if: ${{ !cancelled() && steps.candidate.outcome != 'skipped' }}
        run: parley compare results/baseline results/candidate --judge ttft:p95 latency:p50 --fail-if-worse --artifact-dir results

      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: |
          shopt -s nullglob
          for summary in results/compare-*/summary.md results/candidate/*/*/summary.md; do
            cat "$summary"
            echo
          done >>"$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: parley-results
          path: results
