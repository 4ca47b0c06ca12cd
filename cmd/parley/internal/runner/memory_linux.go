package runner

import (
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
)

// reservedAddresses is about what the Go runtime maps and never uses.
const reservedAddresses = 1.3e9

// memoryLimit returns the bytes that this process may use: the least of the machine's memory, its container's and its ulimits.
func memoryLimit() float64 {
	var machine syscall.Sysinfo_t
	if syscall.Sysinfo(&machine) != nil {
		return 0
	}
	limit := (float64(machine.Totalram) + float64(machine.Totalswap)) * float64(machine.Unit)
	var r syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &r) == nil {
		limit = min(limit, float64(r.Cur))
	}
	if syscall.Getrlimit(syscall.RLIMIT_AS, &r) == nil {
		limit = min(limit, max(float64(r.Cur)-reservedAddresses, float64(r.Cur)/4))
	}
	for _, file := range cgroupLimitFiles() {
		text, _ := os.ReadFile(file) // Most of them do not exist.
		if n, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err == nil {
			limit = min(limit, n)
		}
	}
	return limit
}

// cgroupLimitFiles names the files that may limit the memory of this process's cgroup or its parents, in versions 1 and 2.
func cgroupLimitFiles() (files []string) {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		group, ok := strings.CutPrefix(line, "0::")
		if !ok {
			_, group, _ = strings.Cut(line, ":memory:")
		}
		for group = path.Join("/", strings.TrimSpace(group)); ; group = path.Dir(group) {
			files = append(files, path.Join("/sys/fs/cgroup", group, "memory.max"), path.Join("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"))
			if group == "/" {
				break
			}
		}
	}
	return files
}
