package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// record measures parley record. It has one core, and the server and the client share the other.
func (d *driver) record() error {
	// The ramp lasts one reply, so that first tokens are spread evenly among the later ones.
	// The run lasts long enough for the recorder to collect garbage at least twice.
	l := load{Sessions: 500, Ramp: 2600 * ms, Turns: 20, In: 500, Out: 100, First: 100 * ms, Gap: 25 * ms}
	var direct, proxied []float64
	err := d.withServer(l, func(l load) (err error) {
		if direct, err = d.timeFirstTokens(l); err != nil {
			return err
		}
		return d.withRecorder(l, l.requests(), func(l load, _ int) (err error) {
			proxied, err = d.timeFirstTokens(l)
			return err
		})
	})
	if err != nil {
		return err
	}
	note("TTFT sent directly, ms: %s", spread(direct))
	note("TTFT through the proxy, ms: %s", spread(proxied))
	d.atMost("added to the median TTFT, ms", percentile(proxied, 50)-percentile(direct, 50), 1)
	d.atMost("added to the p99 TTFT, ms", percentile(proxied, 99)-percentile(direct, 99), 5)
	return d.recordMemory()
}

// recordMemory compares the recorder's peak memory after 20,000 calls and after 100,000.
func (d *driver) recordMemory() error {
	var peaks []float64
	err := d.withServer(load{Sessions: 20, In: 20, Out: 1}, func(l load) error {
		return d.withRecorder(l, 100_000, func(l load, pid int) error {
			for _, calls := range []int{20_000, 80_000} {
				l.Turns = calls / l.Sessions
				if _, err := d.timeFirstTokens(l); err != nil {
					return err
				}
				megabytes, err := peakMegabytes(pid)
				if err != nil {
					return err
				}
				peaks = append(peaks, megabytes)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	note("peak memory: %.1f MB after 20,000 calls, %.1f MB after 100,000", peaks[0], peaks[1])
	d.atMost("peak memory at 100,000 calls, against 20,000", peaks[1]/peaks[0], 1.1)
	return nil
}

func peakMegabytes(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return float64(number(bytes.TrimSpace(after(status, "VmHWM:")))) * 1024 / 1e6, err
}

// withServer calls use with the address of a fresh server in the load.
func (d *driver) withServer(l load, use func(load) error) error {
	t := &trial{dir: d.dir}
	log, err := os.Create(t.logPath())
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	stop, err := d.background(d.serverCore, "as-server", l, log)
	if err != nil {
		return err
	}
	if l.Address, err = t.awaitAddress(); err == nil {
		err = use(l)
	}
	_, stopErr := stop()
	return errors.Join(err, stopErr)
}

// withRecorder calls use with a recorder's address in the load, and checks that it then has logged so many calls.
func (d *driver) withRecorder(l load, calls int, use func(l load, pid int) error) error {
	path := filepath.Join(d.dir, "recording.jsonl")
	defer func() { _ = os.Remove(path) }()
	cmd := exec.Command(d.parleyPath, "record", "--upstream", l.Address, "--port", "0", "--output", path)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := startOn(d.clientCore, cmd); err != nil {
		return err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		_, l.Address, _ = strings.Cut(strings.TrimSpace(line), "http://")
		err = use(l, cmd.Process.Pid)
	}
	if err := errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
	note("the recorder took %.1f s of CPU for %d calls of %d tokens", cpuOf(cmd).Seconds(), calls, l.Out)
	missing := calls
	err = eachLine(path, func(call struct {
		Output int `json:"output_tokens"`
	}) {
		if call.Output == l.Out {
			missing--
		}
	})
	d.check("calls lost or miscounted", strconv.Itoa(missing), "0", missing == 0)
	return err
}

// timeFirstTokens runs the stopwatch client, and returns each call's TTFT in milliseconds.
func (d *driver) timeFirstTokens(l load) (times []float64, err error) {
	var output bytes.Buffer
	cmd := exec.Command(d.self, "as-stopwatch", l.json())
	cmd.Stdout, cmd.Stderr = &output, os.Stderr
	if _, err := measureOn(d.serverCore, cmd); err != nil {
		return nil, err
	}
	err = json.Unmarshal(output.Bytes(), &times)
	return times, err
}

// stopwatch is a client that sends one request again and again, and parses nothing. It prints the TTFTs.
func stopwatch(l load) error {
	body, err := json.Marshal(chatRequest{Model: model, MaxTokens: l.Out, Stream: true, Messages: []message{{"user", text(l.In)}}})
	if err != nil {
		return err
	}
	var mutex sync.Mutex
	var times []float64
	err = l.play(func(l load, _ int) error {
		for range l.Turns {
			ttft, err := timeFirstToken(l.Address, body)
			if err != nil {
				return err
			}
			mutex.Lock()
			times = append(times, ttft.Seconds()*1000)
			mutex.Unlock()
		}
		return nil
	})
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(times))
}

func timeFirstToken(address string, body []byte) (time.Duration, error) {
	start := time.Now()
	response, err := obviousClient.Post("http://"+address+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return 0, errors.New(response.Status)
	}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if bytes.Contains(lines.Bytes(), []byte(`"`+token+`"`)) {
			ttft := time.Since(start)
			_, err := io.Copy(io.Discard, response.Body)
			return ttft, err
		}
	}
	return 0, errors.New("a reply had no token")
}
