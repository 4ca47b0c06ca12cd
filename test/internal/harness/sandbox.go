package harness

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

// A Sandbox is a scratch folder and the processes that run in it. They all end with the test.
type Sandbox struct {
	Dir string
	Env []string
	// Ctx ends when a daemon does, so that nothing waits for one that is gone.
	Ctx  context.Context
	fail context.CancelCauseFunc

	daemons []*os.Process
}

// NewSandbox returns a sandbox whose programs inherit only the PATH.
func NewSandbox(t *testing.T) *Sandbox {
	t.Helper()
	ctx := context.Background()
	if deadline, ok := t.Deadline(); ok {
		// This is the only limit on time, so a slow machine fails no check.
		// It comes before the -timeout of go test, which would skip the cleanup.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-time.Minute))
		t.Cleanup(cancel)
	}
	s := &Sandbox{Dir: t.TempDir()}
	// Nothing else is inherited, so that no variable can point a client at the user's own cluster or server.
	s.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir}
	s.Ctx, s.fail = context.WithCancelCause(ctx)
	return s
}

// Path returns the path of a file in the sandbox.
func (s *Sandbox) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write creates a file in the sandbox and returns its path.
func (s *Sandbox) Write(t *testing.T, name, content string) string {
	t.Helper()
	Must(t, os.WriteFile(s.Path(name), []byte(content), 0o600))
	return s.Path(name)
}

// Command prepares a program to run in the sandbox's folder and environment.
func (s *Sandbox) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.Dir, append([]string{}, s.Env...)
	cmd.SysProcAttr = endWithParent()
	// A program that is killed outright, such as Ollama, leaves its children behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Output returns what cmd printed on stdout. An error includes its stderr.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w\n%s", cmd, err, &stderr)
	}
	return string(stdout), err
}

// Try runs a program and returns its stdout.
func (s *Sandbox) Try(program string, args ...string) (string, error) {
	return Output(s.Command(s.Ctx, program, args...))
}

// Run is Try for a program that must succeed.
func (s *Sandbox) Run(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, err := s.Try(program, args...)
	Must(t, err)
	return stdout
}

// Daemon starts a program and returns the path of its log. Daemons stop in the reverse order of their start.
func (s *Sandbox) Daemon(t *testing.T, program string, args ...string) string {
	t.Helper()
	name := filepath.Base(program)
	log, err := os.Create(s.Path(name + ".log"))
	Must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	cmd := s.Command(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	t.Cleanup(stop)
	Must(t, cmd.Start())
	Must(t, log.Close())
	s.daemons = append(s.daemons, cmd.Process)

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
			text := Read(t, log.Name())
			t.Logf("the log of %s ends:\n%s", name, text[max(0, len(text)-2000):])
		}
	})
	return log.Name()
}

// Kill ends the sandbox's daemons without warning, as a crash would.
func (s *Sandbox) Kill() {
	for _, daemon := range s.daemons {
		_ = daemon.Kill() // It fails only if the daemon has ended.
	}
}

// Await polls until ready returns true. It ends the test if a daemon exits first.
func (s *Sandbox) Await(t *testing.T, what string, ready func() bool) {
	t.Helper()
	for !ready() {
		select {
		case <-s.Ctx.Done():
			t.Fatalf("waiting for %s: %v", what, context.Cause(s.Ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// FreePorts returns n different ports.
func FreePorts(t *testing.T, n int) []string {
	t.Helper()
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Must(t, err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}
