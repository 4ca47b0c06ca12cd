package scrape

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"example.com/parley/report"
)

const (
	maxPageBytes = 16 << 20
	maxValue     = 1e12 // keeps sums finite
)

var (
	errNoMetrics = errors.New("it has no queue, running or KV metric that Parley knows")
	errTooLarge  = errors.New("its answer is over 16 MB")
)

// parse reads Prometheus's text format. It hands Prometheus's parser only the wanted lines, one at a time,
// so that a page of many histograms costs the run little CPU, and one odd line does not lose the sample.
func parse(page io.Reader) (report.ServerSample, error) {
	found := gauges{}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	limited := &io.LimitedReader{R: page, N: maxPageBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, 2*maxPageBytes)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if name := wantedName(line); name != "" {
			if s, ok := parseSeries(&parser, line); ok {
				found[name] = append(found[name], s)
			}
		}
	}
	switch {
	case lines.Err() != nil:
		return report.ServerSample{}, lines.Err()
	case limited.N == 0:
		return report.ServerSample{}, errTooLarge
	case len(found) == 0:
		return report.ServerSample{}, errNoMetrics
	}
	return found.sample(), nil
}

// wantedName returns the entry of allNames that line starts with, or "". It turns the name's colon into an underscore.
func wantedName(line []byte) string {
	name := line[:max(bytes.IndexAny(line, "{ \t"), 0)]
	if colon := bytes.IndexByte(name, ':'); colon >= 0 {
		name[colon] = '_'
	}
	if i := slices.IndexFunc(allNames, func(wanted string) bool { return wanted == string(name) }); i >= 0 {
		return allNames[i]
	}
	return ""
}

func parseSeries(parser *expfmt.TextParser, line []byte) (s series, ok bool) {
	families, err := parser.TextToMetricFamilies(bytes.NewReader(append(slices.Clip(line), '\n')))
	if err != nil {
		return s, false
	}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			s = series{labels: model.LabelSet{}, value: metric.GetUntyped().GetValue()}
			for _, label := range metric.GetLabel() {
				s.labels[model.LabelName(label.GetName())] = model.LabelValue(label.GetValue())
			}
			ok = s.value >= 0 && s.value <= maxValue
		}
	}
	return s, ok
}
