package hub

import (
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	commit  = "0123456789abcdef0123456789abcdef01234567"
	secret  = "hf_example"
	content = `{"a":1}`
)

// mock starts a hub and returns it with an empty HF_HOME.
func mock(t *testing.T, handler http.HandlerFunc) (*httptest.Server, string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	dir := t.TempDir()
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL + "/", "HF_HOME": dir, "HF_TOKEN": secret,
		"HF_HUB_CACHE": "", "HF_TOKEN_PATH": "", "HF_HUB_OFFLINE": "",
	} {
		t.Setenv(name, value)
	}
	return server, dir
}

func reply(status int, commit, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Repo-Commit", commit)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func get(t *testing.T, revision string) File {
	t.Helper()
	file, err := Get(t.Context(), "org/model", revision, "t.json")
	if err != nil || string(file.Data) != content {
		t.Fatalf("got %q, %v", file.Data, err)
	}
	return file
}

func wantError(t *testing.T, model, revision, want string) {
	t.Helper()
	_, err := Get(t.Context(), model, revision, "t.json")
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("%q at %q: got %v, want %q and no token", model, revision, err, want)
	}
}

func wantFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		got[path] = string(data)
		return err
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("files: %v, want %v (%v)", got, want, err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := writeAtomically(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
}

func TestDownloadFillsTheCache(t *testing.T) {
	server, dir := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/org/model/resolve/refs%2Fpr%2F1/t.json" {
			t.Errorf("asked for %s", r.RequestURI)
		}
		reply(200, commit, content)(w, r)
	})
	get(t, "refs/pr/1")
	wantFiles(t, dir, map[string]string{
		"hub/models--org--model/refs/refs/pr/1":                  commit,
		"hub/models--org--model/snapshots/" + commit + "/t.json": content,
	})
	server.Close()
	get(t, "refs/pr/1")
	wantError(t, "org/model", "", "check the network")
	t.Setenv("HF_HUB_OFFLINE", "True")
	get(t, commit)
	wantError(t, "org/model", "", "HF_HUB_OFFLINE")
}

func TestACachedRefDoesNotMove(t *testing.T) {
	mock(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, commit) {
			t.Errorf("asked for %s", r.URL.Path)
		}
		reply(200, strings.Repeat("f", 40), content)(w, r)
	})
	dir := t.TempDir()
	t.Setenv("HF_HUB_CACHE", dir)
	write(t, filepath.Join(dir, "models--org--model/refs/main"), commit)
	get(t, "")
	wantFiles(t, dir, map[string]string{
		"models--org--model/refs/main":                       commit,
		"models--org--model/snapshots/" + commit + "/t.json": content,
	})
}

func TestTokenStaysWithTheHub(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect")
		}
		_, _ = io.WriteString(w, content)
	}))
	defer other.Close()
	_, dir := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer from-file" {
			t.Errorf("%s got %q", r.URL.Path, got)
		}
		target := "/renamed"
		if r.URL.Path == target {
			target = other.URL
			w.Header().Set("X-Repo-Commit", commit)
		}
		http.Redirect(w, r, target, http.StatusFound)
	})
	t.Setenv("HF_TOKEN", "")
	write(t, filepath.Join(dir, "token"), "from-file\n")
	if err := get(t, "").NotCached; err != nil {
		t.Error(err)
	}
}

func TestNothingLeavesTheCache(t *testing.T) {
	_, dir := mock(t, reply(200, "../../../out", content))
	for _, model := range []string{"", "..", "../a", "a/b/c", `a\b`, "/a", "a--b"} {
		wantError(t, model, "", "not a Hugging Face name")
	}
	for _, revision := range []string{"..", "a/../../b", `..\a`, "/a", "C:a"} {
		wantError(t, "org/model", revision, "not a revision")
	}
	if get(t, "").NotCached == nil {
		t.Error("a bad commit was accepted")
	}
	wantFiles(t, dir, nil)
}

func TestFailuresGiveAdviceAndCacheNothing(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"set HF_TOKEN":       reply(401, commit, secret),
		"revision main has":  reply(404, commit, ""),
		"try again":          reply(503, commit, ""),
		"login page":         reply(200, commit, "<html>"),
		"too many redirects": http.RedirectHandler("/?key="+secret, http.StatusFound).ServeHTTP,
		"[token]": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/%zz"+secret)
			w.WriteHeader(http.StatusFound)
		},
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "100")
			reply(200, commit, content)(w, r)
		},
		"over the limit": func(w http.ResponseWriter, _ *http.Request) {
			block := make([]byte, 1<<20)
			for range MaxBytes/len(block) + 1 {
				_, _ = w.Write(block)
			}
		},
	} {
		_, dir := mock(t, handler)
		wantError(t, "org/model", "", want)
		wantFiles(t, dir, nil)
	}
}
