package endpoint

import (
	"net/http"
	"strings"
	"testing"
)

func TestStampsMerged(t *testing.T) {
	const chunk = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	const finish = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	for chunks := 1; chunks <= 2; chunks++ {
		m := serve(t, Config{Models: []string{"m"}}, func(w http.ResponseWriter, _ request) {
			write(w, strings.Repeat(chunk, chunks)+finish)
		})
		equal(t, send(t, m.Client, ask()).StampsMerged, chunks == 2 || m.Clock() != "kernel")
	}
}
