package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// client is a load generator: how to run it on a load, with its output in dir.
type client struct {
	name    string
	command func(l load, dir string) *exec.Cmd
}

func (d *driver) baseline(name string) client {
	return client{name, func(l load, _ string) *exec.Cmd { return exec.Command(d.self, "as-"+name, l.json()) }}
}

func (d *driver) parley() client {
	return client{"parley", func(l load, dir string) *exec.Cmd {
		n := strconv.Itoa
		return exec.Command(d.parleyPath, "profile", "--url", l.Address, "--artifact-dir", dir, "--max-error-rate", "1",
			"--num-sessions", n(l.Sessions), "--session-concurrency", n(l.AtOnce), "--ramp-up", l.Ramp.String(),
			"--session-turns-mean", n(l.Turns), "--session-turn-delay-mean", n(int(l.Think.Milliseconds())),
			"--isl", n(l.In), "--osl", n(l.Out))
	}}
}

func (d *driver) nyann() client {
	return client{"nyann-bench", func(l load, dir string) *exec.Cmd {
		config := fmt.Sprintf(`{"stages":[{"concurrency":%d,"duration":"5m","max_requests":%d}],`+
			`"workload":{"type":"synthetic","isl":%d,"osl":%d,"turns":%d}}`, l.AtOnce, l.Sessions, l.In, l.Out, l.Turns)
		return exec.Command(d.nyannPath, "generate", "--target", "http://"+l.Address+"/v1", "--model", model,
			"--output-dir", dir, "--stream-usage", "--config", config)
	}}
}

// trial is one run of one client against a fresh server. Its files last until the next trial.
type trial struct {
	usage
	load         load
	dir          string
	serverCPU    time.Duration
	requestBytes int // the mean
}

func (d *driver) try(c client, l load) (*trial, error) {
	t := &trial{load: l, dir: filepath.Join(d.dir, "trial")}
	if err := errors.Join(os.RemoveAll(t.dir), os.Mkdir(t.dir, 0o700)); err != nil {
		return nil, err
	}
	log, err := os.Create(t.logPath())
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	stop, err := d.background(d.serverCore, "as-server", l, log)
	if err != nil {
		return nil, err
	}
	clientErr := t.runClient(c, d.clientCore)
	t.serverCPU, err = stop()
	if err := errors.Join(clientErr, err); err != nil {
		return nil, err
	}
	return t, t.checkWork(c.name)
}

func (t *trial) logPath() string { return filepath.Join(t.dir, "server.log") }

func (t *trial) runClient(c client, core int) (err error) {
	if t.load.Address, err = t.awaitAddress(); err != nil {
		return err
	}
	var output bytes.Buffer
	cmd := c.command(t.load, t.dir)
	if cmd.Stdout = &output; cmd.Stderr == nil {
		cmd.Stderr = &output
	}
	measure := measureOn
	if t.load.Sampled {
		measure = measureTreeOn
	}
	if t.usage, err = measure(core, cmd); err != nil {
		return fmt.Errorf("%s: %w\n%s", c.name, err, &output)
	}
	return nil
}

func (t *trial) awaitAddress() (string, error) {
	for range 500 {
		log, err := os.ReadFile(t.logPath())
		if address, whole := strings.CutSuffix(string(log), "\n"); whole || err != nil {
			return address, err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return "", errors.New("the server did not start")
}

// checkWork makes sure, by the server's count, that the client did all the work and no more.
func (t *trial) checkWork(name string) error {
	var requests, size int
	err := t.eachReply(func(s logEntry) {
		requests++
		size += s.Bytes
	})
	if err != nil {
		return err
	}
	if requests != t.load.requests() {
		return fmt.Errorf("the server sent %s %d replies of %d tokens, not %d", name, requests, t.load.Out, t.load.requests())
	}
	t.requestBytes = size / requests
	return nil
}

// eachReply visits the server's log of the load's replies. One of another length answered a client's preflight.
func (t *trial) eachReply(visit func(logEntry)) error {
	return eachLine(t.logPath(), func(s logEntry) {
		if s.Tokens == t.load.Out {
			visit(s)
		}
	})
}

// readReport decodes the one JSON file in dir that matches pattern.
func readReport[T any](report *T, dir, pattern string) error {
	found, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(found) != 1 {
		return fmt.Errorf("%d reports match %s, not one", len(found), pattern)
	}
	data, err := os.ReadFile(found[0])
	if err != nil {
		return err
	}
	return json.Unmarshal(data, report)
}

// eachLine decodes the lines of a file that are JSON objects.
func eachLine[T any](path string, visit func(T)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if !bytes.HasPrefix(lines.Bytes(), []byte("{")) {
			continue
		}
		var value T
		if err := json.Unmarshal(lines.Bytes(), &value); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		visit(value)
	}
	return lines.Err()
}

func (t *trial) microsPerToken() float64 { return t.cpu.Seconds() * 1e6 / float64(t.load.tokens()) }

func (t *trial) String() string {
	return fmt.Sprintf("%.2f s of CPU in %.1f s, %.1f MB, requests of %d bytes, server %.0f%% busy",
		t.cpu.Seconds(), t.wall.Seconds(), t.megabytes(), t.requestBytes, 100*t.serverCPU.Seconds()/t.wall.Seconds())
}
