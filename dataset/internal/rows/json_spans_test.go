package rows

import (
	"fmt"
	"strings"
	"testing"
)

func TestLargeDocumentOfSpansIsReadInParts(t *testing.T) {
	const spans = 20
	var doc strings.Builder
	doc.WriteString(`{"data": [{"traceID": "a", "spans": [`)
	for i := range spans {
		fmt.Fprintf(&doc, "{\"n\": %d, \"text\": \"],\\\"%s\"},\n", i, strings.Repeat("x", cutBytes/8))
	}
	doc.WriteString(`{"n": 20}], "processes": {}}], "total": 1}` + "\n" + `{"last": true}`)
	n, parts, lastLine := 0, 0, 0
	err := eachObject(strings.NewReader(doc.String()), func(r Record) error {
		for trace := range r.List("data").Children() {
			parts++
			for span := range trace.Member("spans").Children() {
				if got := span.Member("n").Plain(); got != fmt.Sprint(n) {
					t.Errorf("span %d came as number %s", n, got)
				}
				n++
			}
		}
		lastLine = r.Line
		return nil
	})
	if err != nil || n != spans+1 || parts < 3 || lastLine != spans+2 {
		t.Errorf("%d spans in %d parts, last row on line %d, error %v", n, parts, lastLine, err)
	}
}
