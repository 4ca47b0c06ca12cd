package genaiperf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// forwarded are the flags of perf_analyzer that change what is sent, with Parley's names for them.
var forwarded = map[string]string{
	"-H": "--header", "--header": "--header", "--request-count": "--request-count", "--warmup-request-count": "--warmup-request-count",
}

var flagLike = regexp.MustCompile(`^(-[a-zA-Z]|--[a-z][a-z0-9-]{0,40})$`)

// perfAnalyzerFlags reads what GenAI-Perf would hand to perf_analyzer. Its note repeats no value, which may be a secret.
func perfAnalyzerFlags(args []string) (flags, notes []string, err error) {
	var ignored []string
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(args[i], "=")
		if header, ok := strings.CutPrefix(args[i], "-H"); ok && header != "" {
			name, value, hasValue = "-H", strings.TrimPrefix(header, "="), true
		}
		switch {
		case forwarded[name] == "":
			if flagLike.MatchString(name) {
				ignored = append(ignored, name)
			} else if i == 0 || !flagLike.MatchString(args[i-1]) {
				ignored = append(ignored, "a stray value")
			}
			continue
		case !hasValue && i+1 == len(args):
			return nil, nil, fmt.Errorf("%s after -- has no value; give one, or drop it", name)
		case !hasValue:
			i++
			value = args[i]
		}
		if forwarded[name] == "--header" && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			return nil, nil, errors.New("a stray value follows -H after --, and may be a key; put quotes around a header, as in -H 'Name: value'")
		}
		flags = append(flags, forwarded[name]+"="+value)
	}
	if len(ignored) > 0 {
		notes = []string{"Ignored after --, as there is no perf_analyzer: " + strings.Join(ignored, ", ") + "."}
	}
	return flags, notes, nil
}
