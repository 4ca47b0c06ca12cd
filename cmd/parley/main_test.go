package main

import (
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/parley/cmd/parley/internal/cli"
)

// parley runs a command line in this process.
func parley(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	code = run(t.Context(), args, &out, &log)
	return code, out.String(), log.String()
}

func TestRefusedConnectionNamesTheWaysOut(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	for _, preflight := range []string{"--no-preflight=false", "--no-preflight"} {
		code, stdout, stderr := parley(t, "profile", "-m", "m", "-u", server.URL, "--artifact-dir", t.TempDir(), preflight)
		if code != exitFailed || stdout != "" || !strings.Contains(stderr, "--url") || !strings.Contains(stderr, "--simulate") {
			t.Errorf("%s: exit %d with %q and %q", preflight, code, stdout, stderr)
		}
	}
}

func TestPublicURL(t *testing.T) {
	for url, want := range map[string]string{
		"host:8000/v1":                   "host:8000/v1",
		"https://me:pw@host/v1?key":      "https://REDACTED@host/v1?REDACTED",
		"me:pw@host/v1?next=http://else": "REDACTED@host/v1?REDACTED",
	} {
		if got := cli.RedactURL(url); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}
