package endpoint

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestSessionTokenIsEchoedAndHidden(t *testing.T) {
	given := []string{"first-pod", "", "second-pod", "third-pod", ""}
	m := serve(t, Config{Models: []string{"m"}}, func(w http.ResponseWriter, q request) {
		token := given[0]
		if given = given[1:]; token != "" {
			w.Header().Set("x-session-token", token)
		}
		if token == "third-pod" {
			http.Error(w, q.http.Header.Get("x-session-token")+" became "+token, http.StatusBadGateway)
			return
		}
		write(w, stop)
	})
	conversation := m.Open("a")
	for range 3 {
		play(t, conversation, ask())
	}
	must(t, conversation.Prepare(ask()))
	if message := conversation.Send(t.Context()).Error.Message; !strings.Contains(message, "*** became ***") {
		t.Errorf("the error is %q", message)
	}
	play(t, m.Open("b"), ask())
	var sent []string
	for _, q := range m.seen() {
		sent = append(sent, q.http.Header.Get("x-session-token"))
	}
	equal(t, fmt.Sprintf("%q", sent), `["" "first-pod" "first-pod" "second-pod" ""]`)
}
