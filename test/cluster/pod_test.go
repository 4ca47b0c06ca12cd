//go:build cluster && linux

package cluster

import (
	"cmp"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/parley/test/internal/harness"
)

// A pod has the fields that it takes to stand in for the kubelet.
type pod struct {
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec struct {
		Containers []container
		Volumes    []struct {
			Name                  string
			PersistentVolumeClaim struct{ ClaimName string }
		}
	}
}

type container struct {
	Command, Args []string
	EnvFrom       []struct{ ConfigMapRef struct{ Name string } }
	Env           []struct {
		Name, Value string
		ValueFrom   struct{ FieldRef struct{ FieldPath string } }
	}
	VolumeMounts []struct{ Name, MountPath string }
}

func get[T any](t *testing.T, s *site, what ...string) T {
	t.Helper()
	return harness.Decode[T](t, s.Run(t, kubectl(), append([]string{"get", "--output=json"}, what...)...))
}

// awaitPods returns the pods that the controller makes for a Job, all of which must be able to run at once.
func (s *site) awaitPods(t *testing.T, job string, want int) (pods []pod) {
	t.Helper()
	spec := get[struct {
		Spec struct{ Completions, Parallelism int }
	}](t, s, "job", job).Spec
	if spec.Completions != want || spec.Parallelism != want {
		t.Fatalf("%s: got %+v, want %d of each", job, spec, want)
	}
	s.Await(t, "the pods of "+job, func() bool {
		pods = get[struct{ Items []pod }](t, s, "pods", "--selector=batch.kubernetes.io/job-name="+job).Items
		return len(pods) == want
	})
	return pods
}

// containerCommand is what the kubelet would run for p, as a plain process.
// The binary stands for the image, and a folder named after each claim for its volume.
func (s *site) containerCommand(t *testing.T, p pod) *exec.Cmd {
	t.Helper()
	if len(p.Spec.Containers) != 1 || p.Spec.Containers[0].Command != nil {
		t.Fatalf("%s: want one container, which keeps the image's entry point", p.Metadata.Name)
	}
	c := p.Spec.Containers[0]
	cmd := s.Command(s.Ctx, harness.Parley)
	cmd.Env = []string{}
	var replacements []string
	for name, value := range s.environment(t, p, c) {
		cmd.Env = append(cmd.Env, name+"="+value)
		replacements = append(replacements, "$("+name+")", value)
	}
	for _, mount := range c.VolumeMounts {
		for _, volume := range p.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim.ClaimName; volume.Name == mount.Name {
				s.Run(t, kubectl(), "get", "persistentvolumeclaim", claim)
				replacements = append(replacements, mount.MountPath, s.Path(claim))
			}
		}
	}
	replacer := strings.NewReplacer(replacements...)
	for _, arg := range c.Args {
		if arg = replacer.Replace(arg); strings.Contains(arg, "$(") {
			t.Fatalf("%s: %s names a variable that is not set", p.Metadata.Name, arg)
		}
		cmd.Args = append(cmd.Args, arg)
	}
	return cmd
}

func (s *site) environment(t *testing.T, p pod, c container) map[string]string {
	t.Helper()
	env := map[string]string{}
	for _, from := range c.EnvFrom {
		maps.Copy(env, get[struct{ Data map[string]string }](t, s, "configmap", from.ConfigMapRef.Name).Data)
	}
	fields := map[string]string{}
	for key, value := range p.Metadata.Labels {
		fields["metadata.labels['"+key+"']"] = value
	}
	for key, value := range p.Metadata.Annotations {
		fields["metadata.annotations['"+key+"']"] = value
	}
	for _, v := range c.Env {
		if env[v.Name] = cmp.Or(v.Value, fields[v.ValueFrom.FieldRef.FieldPath]); env[v.Name] == "" {
			t.Fatalf("%s: %s has no value", p.Metadata.Name, v.Name)
		}
	}
	return env
}

// runJob runs the container commands of a Job's pods, all at once, and waits until the controller calls it complete.
// It returns the arguments and the output of one of them.
func (s *site) runJob(t *testing.T, job string, wantPods int) (args []string, stdout string) {
	t.Helper()
	pods := s.awaitPods(t, job, wantPods)
	var commands []*exec.Cmd
	for _, p := range pods {
		commands = append(commands, s.containerCommand(t, p))
	}
	outputs := make([]string, len(pods))
	var running errgroup.Group
	for i, cmd := range commands {
		running.Go(func() (err error) {
			outputs[i], err = harness.Output(cmd)
			return err
		})
	}
	harness.Must(t, running.Wait())

	for _, p := range pods {
		s.Run(t, kubectl(), "patch", "pod", p.Metadata.Name, "--subresource=status", `--patch={"status":{"phase":"Succeeded"}}`)
	}
	s.Run(t, kubectl(), "wait", "--for=condition=complete", "--timeout=1h", "job/"+job)
	return commands[0].Args[1:], outputs[0]
}
