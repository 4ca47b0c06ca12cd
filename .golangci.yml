version: "2"

run:
  tests: true
  build-tags: [real, browser, cluster, ship]

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - misspell
    - unconvert
    - unparam
  settings:
    staticcheck:
      # Faults and simplifications, but not matters of taste.
      checks: [all, -ST*, -QF*]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
