package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// twoCores returns the first and the last core that this process may use.
func twoCores() (first, last int, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return 0, 0, err
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	if len(cores) < 2 {
		return 0, 0, errors.New("the benchmarks need two cores")
	}
	return cores[0], cores[len(cores)-1], nil
}

// startOn starts cmd pinned to a core. A child inherits the affinity of the thread that starts it.
func startOn(core int, cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, pinned unix.CPUSet
	pinned.Set(core)
	if err := errors.Join(unix.SchedGetaffinity(0, &before), unix.SchedSetaffinity(0, &pinned)); err != nil {
		return err
	}
	return errors.Join(cmd.Start(), unix.SchedSetaffinity(0, &before))
}

// usage is what a process cost, from its start to its exit.
type usage struct {
	cpu, wall time.Duration
	peak      int64    // resident bytes
	samples   []sample // only from measureTreeOn
}

func (u usage) megabytes() float64 { return float64(u.peak) / 1e6 }

func measureOn(core int, cmd *exec.Cmd) (usage, error) {
	// Linux starts a child's peak memory at its parent's, so bring ours down to a few megabytes.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return usage{}, err
	}
	start := time.Now()
	if err := startOn(core, cmd); err != nil {
		return usage{}, err
	}
	err := cmd.Wait()
	return usage{cpu: cpuOf(cmd), wall: time.Since(start), peak: cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss * 1024}, err
}

func cpuOf(cmd *exec.Cmd) time.Duration {
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// background starts a role that runs until its standard input closes, so that it cannot outlive the driver.
// stop ends it and returns the CPU that it took.
func (d *driver) background(core int, role string, l load, stdout io.Writer) (stop func() (time.Duration, error), err error) {
	cmd := exec.Command(d.self, role, l.json())
	cmd.Stdout, cmd.Stderr = stdout, os.Stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() (time.Duration, error) {
		err := errors.Join(input.Close(), cmd.Wait())
		return cpuOf(cmd), err
	}, startOn(core, cmd)
}

// spin keeps many threads busy, to starve whatever shares their core.
func spin(load) error {
	const threads = 16
	runtime.GOMAXPROCS(threads + 1)
	for range threads {
		go func() {
			for {
				_ = time.Now()
			}
		}()
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
