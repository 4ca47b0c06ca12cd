package endpoint

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestEchoedSecretsAreHidden(t *testing.T) {
	for _, status := range []int{200, 401} {
		server := listen(t, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			echo := fmt.Sprint(r.URL, r.URL.Query(), r.Header["Authorization"], r.Header["X-Tenant"], password, " sk-apikey")
			w.WriteHeader(status)
			write(w, fmt.Sprintf(`{"id":%q,"choices":[{"message":{"content":%[1]q},"finish_reason":%[1]q}]}`, echo))
		})
		c := connect(t, Config{
			URLs:   []string{strings.Replace(server.URL, "//", "//me:hunter2@", 1) + "?q=query%2Fvalue&v=7"},
			APIKey: "sk-apikey", Header: http.Header{"X-Tenant": {"tenant-name"}}, KeepText: true,
		})
		learnt, err := c.Preflight(t.Context())
		r := send(t, c, ask())
		shown := fmt.Sprint(learnt, err, r.Error, r.URL, r.ResponseID, r.FinishReason, r.Text.Reply)
		equal(t, strings.Contains(shown, "***"), true)
		for _, secret := range []string{"hunter2", "bWU6aHVudGVyMg", "query", "v=7", "apikey", "tenant-name"} {
			if strings.Contains(shown, secret) {
				t.Errorf("%s shows in %s", secret, shown)
			}
		}
	}
}

func TestShortSecretsSpareOrdinaryText(t *testing.T) {
	s := findSecrets(Config{URLs: []string{"u:pass@h?v=1"}, APIKey: "none", Header: http.Header{"X-Env": {"test"}}})
	const ordinary = "none of the 1 test passed"
	equal(t, s.hide(ordinary), ordinary)
	equal(t, s.hide("Bearer none, X-Env: test, u:pass, ?v=1"), "Bearer ***, X-Env: ***, u:***, ?v=***")
}

func TestWhichCredentialWins(t *testing.T) {
	var got string
	server := listen(t, func(w http.ResponseWriter, r *http.Request) {
		got = r.Header.Get("Authorization")
		write(w, stop)
	})
	withUser := strings.Replace(server.URL, "//", "//me:hunter2@", 1)
	for want, config := range map[string]Config{
		"Bearer k":               {URLs: []string{server.URL}, APIKey: "k"},
		"Basic bWU6aHVudGVyMg==": {URLs: []string{withUser}, APIKey: "k"},
		"Own x":                  {URLs: []string{withUser}, APIKey: "k", Header: http.Header{"authorization": {"Own x"}}},
	} {
		play(t, connect(t, config).Open("a"), ask())
		equal(t, got, want)
	}
}
