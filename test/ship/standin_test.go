//go:build ship

package ship

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// The "parley" that a block of the docs calls is this test program. It hands over to the real binary,
// but keeps it off the ports and hosts that the docs name, where someone's own server may be.
const (
	binaryVariable = "SHIP_BINARY"
	urlVariable    = "SHIP_URL"
)

// standInEnv starts a server, and returns a whole environment whose PATH holds only the stand-in.
func standInEnv(t *testing.T, binary string) (env []string, bin string) {
	server, url, err := serve(binary, "serve", "--decode-per-token=1ms")
	check(t, err)
	t.Cleanup(func() { check(t, stop(server)) })
	self, err := os.Executable()
	check(t, err)
	bin = t.TempDir()
	check(t, os.Symlink(self, filepath.Join(bin, "parley")))
	return []string{"PATH=" + bin, "HOME=" + t.TempDir(), binaryVariable + "=" + binary, urlVariable + "=" + url}, bin
}

func standIn(args []string) error {
	binary := os.Getenv(binaryVariable)
	if len(args) > 0 && args[0] == "serve" && !slices.Contains(args, "--help") {
		server, _, err := serve(binary, args...)
		if err != nil {
			return err
		}
		return stop(server)
	}
	args, err := redirect(args, os.Getenv(urlVariable))
	if err != nil {
		return err
	}
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SHIP_") })
	return syscall.Exec(binary, append([]string{"parley"}, args...), env)
}

// redirect points a command that would reach a server at url.
func redirect(args []string, url string) ([]string, error) {
	has := func(prefix string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, prefix) })
	}
	if len(args) == 0 || slices.Contains([]string{"report", "synth", "convert", "inspect", "completion", "--version"}, args[0]) ||
		has("--help") || has("--predict") || args[0] == "fit" && !has("--url") && !has("-u") ||
		args[0] == "compare" && !has("--vary") && !has("--repeats") {
		return args, nil
	}
	out := []string{args[0]}
	if !slices.Contains(args, "--simulate") {
		out = append(out, "--url="+url)
		if args[0] == "config" {
			out = append(out, "--override-config")
		}
	}
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--url" || arg == "-u":
			i++
		case strings.HasPrefix(arg, "--url="):
		case strings.HasPrefix(arg, "-u") || strings.Contains(arg, "url=") || strings.Contains(arg, "://") ||
			strings.HasPrefix(args[i-1], "--server-metrics") && arg != "auto" && !strings.HasPrefix(arg, "-") ||
			strings.HasPrefix(arg, "--server-metrics=") && arg != "--server-metrics=auto":
			return nil, fmt.Errorf("%s names a server that the test cannot replace; put that command in a text block", arg)
		default:
			out = append(out, arg)
		}
	}
	return out, nil
}

// serve runs `parley serve` on a free loopback port, until it listens.
func serve(binary string, args ...string) (server *exec.Cmd, url string, err error) {
	server = exec.Command(binary, append(args, "--host=127.0.0.1", "--port=0")...)
	server.Env, server.Stderr = []string{}, os.Stderr
	stdout, err := server.StdoutPipe()
	if err != nil {
		return nil, "", err
	}
	if err := server.Start(); err != nil {
		return nil, "", err
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	_, url, ok := strings.Cut(strings.TrimSpace(line), " listening on ")
	if !ok {
		return nil, "", errors.Join(fmt.Errorf("serve printed %q", line), stop(server))
	}
	return server, url, nil
}

func stop(server *exec.Cmd) error {
	_ = server.Process.Signal(os.Interrupt)
	return server.Wait()
}

func TestDocsAreRedirected(t *testing.T) {
	for command, want := range map[string]string{
		"profile -m a":                            "profile --url=URL -m a",
		"profile -u a:1 --url b:2 --url=c:3":      "profile --url=URL",
		"profile --isl 1 -- --max-threads 2":      "profile --url=URL --isl 1 -- --max-threads 2",
		"config -f a":                             "config --url=URL --override-config -f a",
		"compare --vary isl=1,2":                  "compare --url=URL --vary isl=1,2",
		"diagnose --simulate":                     "diagnose --simulate",
		"profile --predict a":                     "profile --predict a",
		"fit --check a b":                         "fit --check a b",
		"fit --url a:1":                           "fit --url=URL",
		"compare a b":                             "compare a b",
		"compare --vary url=a:1,b:2":              "",
		"profile --simulate --server-metrics a:1": "",
	} {
		got, err := redirect(strings.Fields(command), "URL")
		if strings.Join(got, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
		}
	}
}
