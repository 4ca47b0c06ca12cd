package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/parley/internal/runfolder"
	"example.com/parley/session"
)

func content(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(data)
}

func TestRecordsAreFlushedOnATimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		w, err := Create(dir, Run{})
		must(t, err)
		for turns := 1; turns <= 2; turns++ {
			must(t, w.Add(okTurn(turns, 0, 10)))
			time.Sleep(time.Second)
			s, err := Summarize(dir)
			must(t, err)
			if s.Counts.OK != turns || s.Complete {
				t.Errorf("after %d turns: %+v, complete %v", turns, s.Counts, s.Complete)
			}
		}
		must(t, w.Close("interrupted"))
		s, err := Summarize(dir)
		must(t, err)
		if !s.Complete || s.Stopped != "interrupted" {
			t.Errorf("complete %v, stopped %q", s.Complete, s.Stopped)
		}
	})
}

func TestLinesOnDisk(t *testing.T) {
	r := okTurn(2, 1.5, 10)
	r.SessionID, r.CachedTokens, r.LagMS = "s", new(0), new(0.0)
	r.Text = &session.Text{Messages: json.RawMessage(`[{"role":"user","content":"hi"}]`), Reply: "<b>\n"}
	dir := save(t, Run{}, r)
	want, err := json.Marshal(r)
	must(t, err)
	if got := content(t, dir, runfolder.TurnsFile); got != string(want)+"\n" {
		t.Errorf("got %swant %s", got, want)
	}
	const text = `{"session":0,"session_id":"s","turn":2,"messages":[{"role":"user","content":"hi"}],"reply":"<b>\n"}` + "\n"
	if got := content(t, dir, runfolder.TextFile); got != text {
		t.Errorf("got %swant %s", got, text)
	}
}

func TestCreateKeepsAnEarlierRun(t *testing.T) {
	dir := save(t, Run{}, okTurn(1, 0, 10))
	if _, err := Create(dir, Run{}); err == nil || content(t, dir, runfolder.TurnsFile) == "" {
		t.Errorf("the run was overwritten; error %v", err)
	}
}

func TestFailedWriteIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		w, err := Create(dir, Run{})
		must(t, err)
		must(t, w.turns.file.Close())
		must(t, w.Add(okTurn(1, 0, 10)))
		time.Sleep(time.Second)
		if w.Add(okTurn(2, 0, 10)) == nil || w.Close("") == nil {
			t.Error("the failed write went unreported")
		}
		if s, err := Summarize(dir); err != nil || s.Complete {
			t.Errorf("summary %+v, error %v", s, err)
		}
	})
}

func TestDamagedFolders(t *testing.T) {
	const good = `{"turn":1,"status":"ok","sent_at":"2026-01-02T03:04:05.000000Z","added_later":[1]}` + "\n"
	for name, c := range map[string]struct{ file, text, says string }{
		"torn last line": {runfolder.TurnsFile, good + good[:30], ""},
		"broken middle":  {runfolder.TurnsFile, good + good[:30] + "\n" + good, "turns.jsonl:2: "},
		"not a record":   {runfolder.TurnsFile, "{}\n" + good, `turns.jsonl:1: "status"`},
		"no send time":   {runfolder.TurnsFile, `{"turn":1,"status":"ok"}` + "\n" + good, `turns.jsonl:1: "sent_at"`},
		"newer format":   {runfolder.RunFile, `{"format":3,"load":"changed"}`, "use a newer Parley"},
		"foreign":        {runfolder.RunFile, `{}`, `no "format"`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := save(t, Run{})
			must(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o666))
			s, err := Summarize(dir)
			if c.says == "" && (err != nil || s.Counts.Planned != 1 || s.Complete) {
				t.Errorf("summary %+v, error %v", s, err)
			}
			if c.says != "" && (err == nil || !strings.Contains(err.Error(), c.says)) {
				t.Errorf("error %v, want …%s…", err, c.says)
			}
		})
	}
}
