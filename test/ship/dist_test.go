//go:build ship

package ship

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

const largestLinuxBinary = 40_000_000

// unpack returns the folder that the archive in dist/ for that platform holds.
func unpack(t testing.TB, goos, goarch string) string {
	archives, _ := filepath.Glob(filepath.Join(root, "dist", "parley_*_"+goos+"_"+goarch+".*"))
	if len(archives) != 1 {
		t.Fatalf("dist/ has %d archives for %s/%s; run make dist", len(archives), goos, goarch)
	}
	dir := t.TempDir()
	name, isZip := strings.CutSuffix(filepath.Base(archives[0]), ".zip")
	if isZip {
		run(t, "", nil, "unzip", "-q", archives[0], "-d", dir)
	} else {
		run(t, "", nil, "tar", "-xzf", archives[0], "-C", dir)
	}
	return filepath.Join(dir, strings.TrimSuffix(name, ".tar.gz"))
}

func TestDistArchives(t *testing.T) {
	if sums := run(t, filepath.Join(root, "dist"), nil, "sha256sum", "--check", "SHA256SUMS"); strings.Count(sums, "\n") != 6 {
		t.Errorf("want six checksums, got\n%s", sums)
	}
	for goos, program := range map[string]string{"linux": "parley", "darwin": "parley", "windows": "parley.exe"} {
		for _, goarch := range []string{"amd64", "arm64"} {
			t.Run(goos+"/"+goarch, func(t *testing.T) {
				dir := unpack(t, goos, goarch)
				info, err := buildinfo.ReadFile(filepath.Join(dir, program))
				check(t, err)
				for _, setting := range []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=0", "-trimpath=true"} {
					if !strings.Contains(info.String(), "\t"+setting+"\n") {
						t.Errorf("it was not built with %s", setting)
					}
				}
				for _, name := range []string{"LICENSE", "NOTICE"} {
					if read(t, dir, name) != read(t, root, name) {
						t.Errorf("%s is not that of the checkout", name)
					}
				}
				notices := read(t, dir, "THIRD_PARTY_NOTICES")
				for _, module := range info.Deps {
					if !strings.Contains(notices, module.Path+" "+module.Version) {
						t.Errorf("the licence of %s is missing", module.Path)
					}
				}
				if goos == "linux" {
					checkSmallAndStatic(t, filepath.Join(dir, program))
				}
			})
		}
	}
}

func checkSmallAndStatic(t *testing.T, binary string) {
	stat, err := os.Stat(binary)
	check(t, err)
	t.Logf("%.1f MB", float64(stat.Size())/1e6)
	if stat.Size() > largestLinuxBinary {
		t.Errorf("the binary has %d bytes, over the limit of %d", stat.Size(), largestLinuxBinary)
	}
	file, err := elf.Open(binary)
	check(t, err)
	defer func() { _ = file.Close() }()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary needs a dynamic loader")
	}
}

func TestDistArchiveRunsTheTutorial(t *testing.T) {
	t.Parallel()
	dir := unpack(t, runtime.GOOS, runtime.GOARCH)
	commit := `\w+`
	if stat, err := os.Stat(filepath.Join(root, ".git")); err == nil && stat.IsDir() {
		commit = run(t, root, nil, "git", "rev-parse", "HEAD")[:12]
	}
	release := strings.Split(filepath.Base(dir), "_")[1]
	checkVersion(t, filepath.Join(dir, "parley"), regexp.QuoteMeta(release), commit)
	checkTutorial(t, filepath.Join(dir, "parley"), dir)
}

func TestDistCloneRunsTheTutorial(t *testing.T) {
	t.Parallel()
	// The origin is a new repository of the files as they are now, committed or not.
	origin, clone, work := t.TempDir(), t.TempDir(), t.TempDir()
	env := append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	run(t, origin, env, "git", "init", "--quiet")
	git := []string{"git", "--git-dir", filepath.Join(origin, ".git"), "--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	run(t, root, env, append(git, "add", "--all")...)
	run(t, root, env, append(git, "commit", "--quiet", "--message=Snapshot")...)
	run(t, clone, env, "git", "clone", "--quiet", "file://"+origin, ".")

	install := func() string {
		bin := t.TempDir()
		// -buildvcs=auto is Go's default, which a machine's GOFLAGS may have changed.
		run(t, clone, append(env, "GOBIN="+bin), "go", "install", "-buildvcs=auto", "./cmd/parley")
		return filepath.Join(bin, "parley")
	}
	binary := install()
	checkVersion(t, binary, `v0\.0\.0-\d+-\w+`, run(t, clone, env, "git", "rev-parse", "HEAD")[:12])
	check(t, os.RemoveAll(filepath.Join(clone, ".git")))
	checkVersion(t, install(), "devel", "unknown")

	check(t, os.Rename(filepath.Join(clone, "examples"), filepath.Join(work, "examples")))
	check(t, os.RemoveAll(clone))
	checkTutorial(t, binary, work)
}

func checkVersion(t *testing.T, binary, version, commit string) {
	t.Helper()
	want := regexp.MustCompile(`^parley ` + version + ` \(commit ` + commit + `\)\n$`)
	if got := run(t, "", []string{}, binary, "--version"); !want.MatchString(got) {
		t.Errorf("--version printed %q, want %s", got, want)
	}
}

// checkTutorial runs GenAI-Perf's two tutorial commands in dir, with an empty home and no other program on the PATH.
func checkTutorial(t *testing.T, binary, dir string) {
	blocks := readPage(t, "docs/guides/from-genai-perf.md").blocks
	at := slices.IndexFunc(blocks, func(b block) bool { return strings.Contains(b.script, "payload:examples/inputs.jsonl") })
	if at < 0 {
		t.Fatal("the guide has no block with the tutorial")
	}
	env, _ := standInEnv(t, binary)
	out := run(t, dir, env, "/bin/sh", "-ec", blocks[at].script)

	rows := strings.Count(read(t, root, "examples/inputs.jsonl"), "\n")
	for _, turns := range []int{10 * 2, rows} {
		if want := fmt.Sprintf(" %d of %[1]d turns ok", turns); !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("want%s in\n%s", want, out)
		}
	}
	if pages, _ := filepath.Glob(filepath.Join(dir, "artifacts/*/report.html")); len(pages) != 2 {
		t.Errorf("want two reports, got %q", pages)
	}
}

// BenchmarkVersion gives the CPU time of --version, whose target is under 50 ms.
func BenchmarkVersion(b *testing.B) {
	binary := build(b)
	var cpu time.Duration
	for b.Loop() {
		cmd := exec.Command(binary, "--version")
		check(b, cmd.Run())
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
}
