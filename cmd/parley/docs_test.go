package main

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/parley/cmd/parley/internal/genaiperf"
)

// foreignFlags are other programs' flags that the docs name on their own, by whose they are.
var foreignFlags = map[string]string{
	"servers": "--enable-cache-report --enable-metrics --enable-prompt-tokens-details --max-num-batched-tokens --max-num-seqs --metrics",
	"AIPerf": `--conversation-num --num-conversations --conversation-turn-mean --conversation-turn-stddev
		--conversation-turn-delay-mean --conversation-turn-delay-stddev --conversation-turn-delay-ratio`,
	"Perf Analyzer": "--max-threads --request-distribution",
}

var (
	flagInText = regexp.MustCompile(`(?:^|[^\w-])(--[a-z][a-z0-9-]*)`)
	// A command of another program, up to where it hands over to Parley, or ends.
	foreignCommand = regexp.MustCompile(`(#SBATCH|\b(chromium|pngquant|sbatch|srun|mpirun|kubectl|docker|git|sha256sum|shasum)) [^\n` + "`" + `]*?(\bparley |[\n` + "`])")
)

// The commands in the docs are run by test/ship. This covers the flags in their prose and tables too.
func TestFlagsInTheDocsExist(t *testing.T) {
	known := slices.Collect(maps.Keys(everyFlag(t)))
	for name := range genaiperf.UnsupportedFlags {
		known = append(known, "--"+name)
	}
	for _, names := range foreignFlags {
		known = append(known, strings.Fields(names)...)
	}
	manual, _ := filepath.Glob("../../docs/*/*.md")
	top, _ := filepath.Glob("../../*.md")
	if len(manual) == 0 {
		t.Fatal("found no docs")
	}
	for _, page := range slices.Concat(top, manual, []string{"../../docs/validation.md"}) {
		data, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		text := foreignCommand.ReplaceAllString(strings.ReplaceAll(string(data), "\\\n", " "), " ")
		for _, match := range flagInText.FindAllStringSubmatch(text, -1) {
			name := match[1]
			isFamily := strings.HasSuffix(name, "-") // as in --sim-*
			if !slices.ContainsFunc(known, func(k string) bool { return k == name || isFamily && strings.HasPrefix(k, name) }) {
				t.Errorf("%s names %s, which Parley does not have; if it is another program's, add it to foreignFlags", page, name)
			}
		}
	}
}
