package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// sample is the state of a client's processes at one moment.
type sample struct {
	at     time.Time
	cpu    time.Duration // so far
	memory int64         // bytes, with a page that they share counted once
}

// measureTreeOn is measureOn for a client of several processes, which need not wait for each other.
func measureTreeOn(core int, cmd *exec.Cmd) (usage, error) {
	// Orphans become our children, so their CPU time stays visible.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return usage{}, err
	}
	others := descendants()
	samples := []sample{{at: time.Now()}}
	stop := make(chan struct{})
	go func() {
		for {
			select {
			case stop <- struct{}{}:
				return
			case <-time.After(250 * ms):
				s := sampleAllBut(others)
				s.cpu = max(s.cpu, samples[len(samples)-1].cpu) // The client vanishes once it has been waited for.
				samples = append(samples, s)
			}
		}
	}()
	u, err := measureOn(core, cmd)
	<-stop
	u.cpu += sampleAllBut(others).cpu
	u.samples = append(samples, sample{at: time.Now(), cpu: u.cpu})
	for _, s := range samples {
		u.peak = max(u.peak, s.memory)
	}
	return u, err
}

// cpuAt returns the CPU that had been used by a moment of the run, between the two samples around it.
func (u usage) cpuAt(at time.Time) time.Duration {
	i := slices.IndexFunc(u.samples, func(s sample) bool { return s.at.After(at) })
	if i < 1 {
		return u.cpu
	}
	a, b := u.samples[i-1], u.samples[i]
	return a.cpu + time.Duration(float64(b.cpu-a.cpu)*float64(at.Sub(a.at))/float64(b.at.Sub(a.at)))
}

func sampleAllBut(others map[int]time.Duration) sample {
	s := sample{at: time.Now()}
	for pid, cpu := range descendants() {
		if _, other := others[pid]; other {
			continue
		}
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // A process that has ended holds no memory.
		s.cpu += cpu
		s.memory += 1024 * int64(number(bytes.TrimSpace(after(rollup, "\nPss:"))))
	}
	return s
}

// descendants returns each process below this one, with its CPU time and that of the children that it has waited for.
func descendants() map[int]time.Duration {
	const tick = 10 * ms
	parents, cpu := map[int]int{}, map[int]time.Duration{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue // It has just ended.
		}
		// The name ends at the last parenthesis, and proc_pid_stat(5) numbers the next field 3.
		fields := strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:])
		field := func(n int) int { return number([]byte(fields[n-3])) }
		pid := number(stat)
		parents[pid], cpu[pid] = field(4), time.Duration(field(14)+field(15)+field(16)+field(17))*tick
	}
	for pid := range cpu {
		ancestor := parents[pid]
		for ancestor != 0 && ancestor != os.Getpid() {
			ancestor = parents[ancestor]
		}
		if ancestor == 0 {
			delete(cpu, pid)
		}
	}
	return cpu
}
