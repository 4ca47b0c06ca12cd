//go:build cluster && linux

package cluster

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/parley/test/internal/harness"
)

func TestKubernetes(t *testing.T) {
	s := &site{harness.NewSandbox(t)}
	url := s.serve(t)
	s.startKubernetes(t)
	examples := filepath.Join(harness.Root, "examples/kubernetes")
	// Pod Security only warns of a Job, and refuses its pods later.
	validate := func(path string) error {
		_, err := s.Try(kubectl(), "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename="+path)
		return err
	}
	harness.Must(t, validate(examples))

	for _, c := range []struct{ name, file, old, new, want string }{
		{"misspelt field", "profile.yaml", "completionMode:", "completionMod:", `unknown field "spec.completionMod"`},
		{"misspelt value", "volume.yaml", "ReadWriteMany", "ReadWriteMny", "Unsupported value"},
		{"root shard", "profile.yaml", "runAsUser: 65532", "runAsUser: 0", `violate PodSecurity "restricted`},
		{"privileged merge", "merge.yaml", "Escalation: false", "Escalation: true", `violate PodSecurity "restricted`},
	} {
		t.Run(c.name+" is refused", func(t *testing.T) {
			broken := strings.Replace(harness.Read(t, filepath.Join(examples, c.file)), c.old, c.new, 1)
			if err := validate(s.Write(t, "broken.yaml", broken)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}

	// These are the steps of the guide to many machines.
	t.Run("merged run equals an unsharded one", func(t *testing.T) {
		start := time.Now().Add(5 * time.Second).UTC().Format(time.RFC3339)
		s.Run(t, kubectl(), "create", "configmap", "parley-run",
			"--from-literal=RUN=first", "--from-literal=URL="+url, "--from-literal=START_AT="+start)
		s.Run(t, kubectl(), "apply", "-f", filepath.Join(examples, "volume.yaml"), "-f", filepath.Join(examples, "profile.yaml"))
		args, _ := s.runJob(t, "parley-profile", shards)
		s.Run(t, kubectl(), "apply", "-f", filepath.Join(examples, "merge.yaml"))
		if _, log := s.runJob(t, "parley-merge", 1); !strings.Contains(log, "Time to First Token") {
			t.Errorf("the merge printed no summary:\n%s", log)
		}

		flags := slices.DeleteFunc(args[1:], func(arg string) bool {
			name, _, _ := strings.Cut(arg, "=")
			return name == "--shard" || name == "--start-at" || name == "--artifact-dir"
		})
		s.checkMerged(t, s.Path("parley-results/first"), 200, flags)
	})
}
