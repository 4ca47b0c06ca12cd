//go:build cluster && linux

package cluster

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/parley/test/internal/harness"
)

func TestSlurm(t *testing.T) {
	s := &site{harness.NewSandbox(t)}
	url := s.serve(t)
	s.startSlurm(t)
	s.Env = append(s.Env, "PARLEY="+harness.Parley, "START_IN_SECONDS=3")
	// Neither 42 nor 10 divides by the four tasks.
	flags := strings.Fields(`--url ` + url + ` --num-sessions 42 --session-concurrency 10
		--session-turns-mean 3 --session-turns-stddev 1 --session-turn-delay-mean 50 --session-turn-delay-stddev 20
		--isl 100 --synthetic-input-tokens-stddev 30 --osl 20 --output-tokens-stddev 5
		--num-prefix-prompts 2 --save-text`)

	t.Run("merged run equals an unsharded one", func(t *testing.T) {
		results, log, err := s.submit(t, flags...)
		harness.Must(t, err)
		if !strings.Contains(log, "Time to First Token") {
			t.Error("the job's log has no summary")
		}
		s.checkMerged(t, results, 42, flags)
	})

	t.Run("failed turns fail the job and are still merged", func(t *testing.T) {
		// The second turn of each session outgrows the server's window.
		results, _, err := s.submit(t, "--url", url, "--num-sessions=8", "--session-concurrency=4",
			"--session-turns-mean=2", "--isl=3000", "--osl=5")
		if err == nil {
			t.Error("the job succeeded")
		}
		got := harness.ReadJSON[harness.Summary](t, harness.Only(t, results, "*", "summary.json")).Counts
		if want := (harness.Counts{Planned: 16, OK: 8, Failed: 8}); got != want {
			t.Errorf("merged counts: got %+v, want %+v", got, want)
		}
	})
}

// submit runs the example script to its end, and returns its artifact folder, its log and how it exited.
func (s *site) submit(t *testing.T, flags ...string) (results, log string, err error) {
	t.Helper()
	script := filepath.Join(harness.Root, "examples/slurm/profile.sbatch")
	id, err := s.Try("sbatch", append([]string{"--wait", "--parsable", script}, flags...)...)
	if id = strings.TrimSpace(id); id == "" {
		t.Fatalf("no job was submitted: %v", err)
	}
	log = harness.Read(t, s.Path("parley-"+id+".log"))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the job's log:\n%s", log)
		}
	})
	return s.Path("artifacts/slurm-" + id), log, err
}

// slurmConf describes one node, which claims the CPUs that the example asks for.
const slurmConf = `ClusterName=parley
SlurmctldHost=$host($address)
SlurmctldPort=$controllerPort
SlurmdPort=$nodePort
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$dir/munge.socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
MailProg=/bin/true
MessageTimeout=60
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=n1 NodeHostname=$host NodeAddr=$address CPUs=8
PartitionName=test Nodes=n1 Default=YES State=UP
`

// startSlurm starts a cluster of the current user's own, which shares nothing with one on the system.
func (s *site) startSlurm(t *testing.T) {
	t.Helper()
	me, err := user.Current()
	harness.Must(t, err)
	host, err := os.Hostname()
	harness.Must(t, err)
	// With NoInAddrAny, Slurm listens on the address of the host's name.
	addresses, err := net.DefaultResolver.LookupIP(s.Ctx, "ip4", host)
	harness.Must(t, err)
	if !addresses[0].IsLoopback() {
		t.Fatalf("Slurm would listen on %s, which is not loopback: run make test-cluster", addresses[0])
	}
	shortHost, _, _ := strings.Cut(host, ".")
	ports := harness.FreePorts(t, 2)
	values := map[string]string{
		"host": shortHost, "address": addresses[0].String(), "user": me.Username, "dir": s.Dir,
		"controllerPort": ports[0], "nodePort": ports[1],
	}
	conf := s.Write(t, "slurm.conf", os.Expand(slurmConf, func(name string) string { return values[name] }))
	s.Env = append(s.Env, "SLURM_CONF="+conf)
	harness.Must(t, os.Mkdir(s.Path("state"), 0o700))
	harness.Must(t, os.Mkdir(s.Path("spool"), 0o700))

	// --force, because munged wants its socket in a folder that everyone can enter.
	s.Daemon(t, "munged", "--foreground", "--force", "--socket="+s.Path("munge.socket"),
		"--key-file="+s.Write(t, "munge.key", rand.Text()+rand.Text()),
		"--pid-file="+s.Path("munged.pid"), "--seed-file="+s.Path("munged.seed"))
	s.Await(t, "munged", func() bool {
		_, err := s.Try("munge", "--no-input", "--socket="+s.Path("munge.socket"))
		return err == nil
	})
	s.Daemon(t, "slurmctld", "-D")
	s.Daemon(t, "slurmd", "-D", "-N", "n1")
	s.Await(t, "an idle node", func() bool {
		state, _ := s.Try("sinfo", "--noheader", "--format=%T")
		return state == "idle\n"
	})
	t.Cleanup(s.cancelJobs)
}

// cancelJobs ends the jobs of a test that was cut short, since they would outlive slurmd.
func (s *site) cancelJobs() {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	_ = s.Command(ctx, "scancel", "--partition=test").Run()
	for {
		if jobs, err := harness.Output(s.Command(ctx, "squeue", "--noheader")); err != nil || jobs == "" {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}
