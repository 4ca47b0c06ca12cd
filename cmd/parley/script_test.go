package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/parley/internal/sim"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"parley": main})
}

func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"server": serverCommand, "pick": pickCommand, "exits": exitsCommand, "await": awaitCommand,
		},
	})
}

// quickSim is a simulator that takes next to no time.
func quickSim() http.Handler {
	cfg := sim.Default()
	cfg.BaseLatency, cfg.PrefillPerToken, cfg.DecodePerToken = 0, 0, 100_000
	return sim.New(cfg)
}

// serverCommand is `server [STATUS]`. It starts a quick simulator at $URL, or a server that answers each
// POST with STATUS, and logs the POSTs to requests.jsonl as {"path", "header", "body"}.
func serverCommand(ts *testscript.TestScript, _ bool, args []string) {
	log, err := os.Create(ts.MkAbs("requests.jsonl"))
	ts.Check(err)
	var mu sync.Mutex
	handler := quickSim()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			header, _ := json.Marshal(r.Header)
			mu.Lock()
			_, _ = fmt.Fprintf(log, `{"path":%q,"header":%s,"body":%s}`+"\n", r.URL.RequestURI(), header, body)
			mu.Unlock()
			if len(args) > 0 {
				status, _ := strconv.Atoi(args[0])
				http.Error(w, "no luck", status)
				return
			}
		}
		handler.ServeHTTP(w, r)
	}))
	ts.Defer(func() { server.Close(); _ = log.Close() })
	ts.Setenv("URL", server.URL)
}

// pickCommand is `pick GLOB PATH...`. For each JSON value in the file it prints a line with the
// values at those dotted paths, or "-". The step len counts an array.
func pickCommand(ts *testscript.TestScript, _ bool, args []string) {
	name := args[0]
	if name != "stdout" {
		matches, _ := filepath.Glob(ts.MkAbs(name))
		if len(matches) != 1 {
			ts.Fatalf("%s matches %d files", name, len(matches))
		}
		name = matches[0]
	}
	for dec := json.NewDecoder(strings.NewReader(ts.ReadFile(name))); dec.More(); {
		var value json.RawMessage
		ts.Check(dec.Decode(&value))
		var cells []string
		for _, path := range args[1:] {
			cells = append(cells, lookup(value, path))
		}
		_, _ = fmt.Fprintln(ts.Stdout(), strings.Join(cells, " "))
	}
}

func lookup(value json.RawMessage, path string) string {
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		index, _ := strconv.Atoi(step)
		switch {
		case json.Unmarshal(value, &object) == nil:
			value = object[step]
		case json.Unmarshal(value, &array) == nil && step == "len":
			return strconv.Itoa(len(array))
		case index < len(array):
			value = array[index]
		default:
			value = nil
		}
	}
	if value == nil {
		return "-"
	}
	return strings.Trim(string(value), `"`)
}

// awaitCommand is `await GLOB N`: it waits until the file has N lines.
func awaitCommand(ts *testscript.TestScript, _ bool, args []string) {
	lines, _ := strconv.Atoi(args[1])
	for range 3000 {
		if matches, _ := filepath.Glob(ts.MkAbs(args[0])); len(matches) > 0 && strings.Count(ts.ReadFile(matches[0]), "\n") >= lines {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	ts.Fatalf("%s never got to %d lines", args[0], lines)
}

// exitsCommand is `exits CODE PROGRAM ARG...`: exec, with the exit code checked.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}
