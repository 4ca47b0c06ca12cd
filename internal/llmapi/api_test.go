package llmapi

import (
	"net/http"
	"testing"
)

func TestKeyHeaders(t *testing.T) {
	for _, tc := range [][3]string{
		{"responses", "k", "Bearer k||"}, {"completions", "k", "Bearer k||"},
		{"messages", "k", "Bearer k|k|2023-06-01"}, {"messages", "sk-ant-k", "|sk-ant-k|2023-06-01"}, {"messages", "", "||2023-06-01"},
	} {
		h := http.Header{}
		a, err := Find(tc[0])
		equal(t, err, nil)
		a.SetHeaders(h, tc[1])
		equal(t, h.Get("Authorization")+"|"+h.Get("X-Api-Key")+"|"+h.Get("Anthropic-Version"), tc[2])
	}
}
