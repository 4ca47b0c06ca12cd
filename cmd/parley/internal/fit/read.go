package fit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"example.com/parley/internal/display"
)

// Reading stops at these bounds, which limit a fit's time and memory. Weeks of one replica's traffic fit in them.
const (
	mostRequests = 2_000_000
	mostBytes    = 2_000_000_000
	mostTokens   = 100_000_000 // in a prompt or a reply; more is a mistake in the file
)

// Input is measurements that were read from files.
type Input struct {
	Data   []Series
	Source string   // the files' names
	Models []string // those that the files name
	Notes  []string // what was assumed or left out
}

// reader gathers an Input.
type reader struct {
	Input
	requests, bytes int // what may still be read of the present path
}

// Read reads run folders, logs of `parley record` and CSV files. Each starts on an idle server.
func Read(paths ...string) (Input, error) {
	var r reader
	var names []string
	for _, path := range paths {
		r.requests, r.bytes = mostRequests/len(paths), mostBytes/len(paths)
		if err := r.read(path); err != nil {
			return Input{}, err
		}
		if r.full() {
			r.note("Only the first %s of %s were read.", display.Count(mostRequests/len(paths)-r.requests, "request"), filepath.Base(path))
		}
		names = append(names, filepath.Base(path))
	}
	r.Source = strings.Join(names, ", ")
	if len(r.Models) > 1 {
		r.note("The data names several models (%s), which are taken to be one.", strings.Join(r.Models, ", "))
	}
	return r.Input, nil
}

func (r *reader) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("%w; name a run folder, a log of `parley record` or a CSV file", err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return r.readRun(path)
	}
	in := bufio.NewReader(file)
	if mark, _ := in.Peek(3); string(mark) == "\ufeff" {
		_, _ = in.Discard(3)
	}
	if start, _ := in.Peek(512); bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return r.readLog(path, in)
	}
	return r.readCSV(path, in)
}

func (r *reader) full() bool { return r.requests <= 0 || r.bytes <= 0 }

func (r *reader) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

func (r *reader) model(name string) {
	if name != "" && len(r.Models) < 5 && !slices.Contains(r.Models, name) {
		r.Models = append(r.Models, name)
	}
}

// add adds one server's requests, which must be in order of sending.
func (r *reader) add(s Series) {
	if len(s) == 0 {
		return
	}
	// A server's first request is often slow from warm-up, and delays those behind it.
	if cold := slices.IndexFunc(s, func(o Observation) bool { return o.Sent > s[0].Sent+s[0].TTFT }); cold*20 <= len(s) {
		for i := range cold {
			s[i].unscored = true
		}
	}
	// What a session's first request finds cached, it shares with other sessions.
	shared := map[int]int{}
	for i := range s {
		if o := &s[i]; o.session > 0 {
			if _, seen := shared[o.session]; !seen {
				shared[o.session] = o.Cached
			}
			o.shared = min(shared[o.session], o.Prompt)
		}
	}
	r.Data = append(r.Data, s)
}

// check reports what no server could have done.
func (o *Observation) check() error {
	switch {
	case min(o.Prompt, o.Output, o.Cached) < 0 || max(o.Prompt, o.Output) > mostTokens:
		return fmt.Errorf("a count of tokens is not from 0 to %s", display.Integer(mostTokens))
	case o.Cached > o.Prompt:
		return errors.New("more tokens are cached than the prompt has")
	case o.TTFT < 0 || o.Latency < 0:
		return errors.New("a timing is negative")
	case o.Latency > 0 && o.TTFT > o.Latency:
		return errors.New("the first token comes after the last")
	}
	return nil
}

// numbering gives each distinct name a number from 1.
type numbering map[string]int

func (n numbering) of(name string) int {
	if n[name] == 0 {
		n[name] = len(n) + 1
	}
	return n[name]
}

// eachLine visits the JSON value on each line. It leaves out a last line that a kill cut off.
func eachLine[T any](r *reader, path string, in io.Reader, visit func(*T) error) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, math.MaxInt)
	var broken error
	values := 0
	for number := 1; !r.full() && lines.Scan(); number++ {
		r.bytes -= len(lines.Bytes()) + 1
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if broken != nil {
			return broken
		}
		var value T
		if err := json.Unmarshal(lines.Bytes(), &value); err != nil {
			broken = fmt.Errorf("%s:%d: not a request's record: %q; name a run folder, a log of `parley record` or a CSV file, or mend that line", path, number, err.Error())
			continue
		}
		if err := visit(&value); err != nil {
			return fmt.Errorf("%s:%d: %w; mend or delete that line", path, number, err)
		}
		values++
		r.requests--
	}
	if broken != nil && values == 0 {
		return broken
	}
	return lines.Err()
}
