package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// scrapeEvery is far shorter than Prometheus's usual 15 s, so that scrapes meet many turns.
const scrapeEvery = 100 * ms

// watched is truth with the live panel on a terminal, and a scraper.
func (d *driver) watched() error {
	screen, terminal, err := openPTY()
	if err != nil {
		return err
	}
	defer func() { _ = screen.Close() }()

	var panels, scrapes atomic.Int64
	var watching sync.WaitGroup
	watching.Go(func() {
		for lines := bufio.NewScanner(screen); lines.Scan(); {
			if url, ok := strings.CutPrefix(lines.Text(), "Serving metrics on "); ok {
				watching.Go(func() { scrapeUntilClosed(url, &scrapes) })
			} else if strings.Contains(lines.Text(), "Time left") {
				panels.Add(1)
			} else if _, message, failed := strings.Cut(lines.Text(), "parley: "); failed {
				note("%s", message)
			}
		}
	})
	err = d.checkTruth(client{"parley", func(l load, dir string) *exec.Cmd {
		cmd := d.parley().command(l, dir)
		cmd.Args = append(cmd.Args, "--metrics-port", "0", "--goodput", "ttft:500")
		cmd.Env, cmd.Stderr = append(os.Environ(), "TERM=xterm", "NO_COLOR="), terminal
		return cmd
	}})
	err = errors.Join(err, terminal.Close())
	watching.Wait()
	if err == nil {
		d.check("panels drawn", fmt.Sprint(panels.Load()), "at least 10", panels.Load() >= 10)
		d.check("scrapes answered", fmt.Sprint(scrapes.Load()), "at least 30", scrapes.Load() >= 30)
	}
	return err
}

func scrapeUntilClosed(url string, answered *atomic.Int64) {
	for range time.Tick(scrapeEvery) {
		response, err := http.Get(url)
		if err != nil {
			return
		}
		page, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if strings.Contains(string(page), "parley_live_sessions") {
			answered.Add(1)
		}
	}
}

// openPTY returns the two ends of a new pseudo-terminal.
func openPTY() (screen, terminal *os.File, err error) {
	if screen, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)); err == nil {
		terminal, err = os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		return nil, nil, errors.Join(err, screen.Close())
	}
	return screen, terminal, nil
}
