//go:build cluster && linux

package cluster

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// A site is a scratch folder and the processes that run in it. They all end with the test.
type site struct {
	dir string
	env []string
	// ctx ends when a daemon does, so that nothing waits for one that is gone.
	ctx  context.Context
	fail context.CancelCauseFunc
}

func newSite(t *testing.T) *site {
	t.Helper()
	ctx := context.Background()
	if deadline, ok := t.Deadline(); ok {
		// The only limit on time. It comes before the -timeout of go test, which would skip the cleanup.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-time.Minute))
		t.Cleanup(cancel)
	}
	s := &site{dir: t.TempDir()}
	// Nothing else is inherited, so that no variable can point a client at the user's own cluster.
	s.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(t *testing.T, name, content string) string {
	t.Helper()
	must(t, os.WriteFile(s.path(name), []byte(content), 0o600))
	return s.path(name)
}

func (s *site) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.dir, append([]string{}, s.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// output returns what cmd printed on stdout. An error includes its stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w\n%s", cmd, err, &stderr)
	}
	return string(stdout), err
}

func (s *site) try(program string, args ...string) (string, error) {
	return output(s.command(s.ctx, program, args...))
}

func (s *site) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, err := s.try(program, args...)
	must(t, err)
	return stdout
}

// daemon starts a program and returns the path of its log. Daemons stop in the reverse order of their start.
func (s *site) daemon(t *testing.T, program string, args ...string) string {
	t.Helper()
	name := filepath.Base(program)
	log, err := os.Create(s.path(name + ".log"))
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	cmd := s.command(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	t.Cleanup(stop)
	must(t, cmd.Start())
	must(t, log.Close())

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		s.fail(fmt.Errorf("%s ended: %v", name, cmd.ProcessState))
		close(exited)
	}()
	t.Cleanup(func() {
		stop()
		<-exited
		if t.Failed() {
			text := read(t, log.Name())
			t.Logf("the log of %s ends:\n%s", name, text[max(0, len(text)-2000):])
		}
	})
	return log.Name()
}

func (s *site) await(t *testing.T, what string, ready func() bool) {
	t.Helper()
	for !ready() {
		select {
		case <-s.ctx.Done():
			t.Fatalf("waiting for %s: %v", what, context.Cause(s.ctx))
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// freePorts returns n different ports.
func freePorts(t *testing.T, n int) []string {
	t.Helper()
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
