package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/cli"
	"example.com/parley/report"
	"example.com/parley/session"
)

// shardFlags spread one run over several processes.
type shardFlags struct {
	Shard   cli.Optional[string] `placeholder:"I/N" help:"Play share I of N, from 0; the other flags describe the whole run. auto, or auto/N, asks Kubernetes, Slurm or Open MPI."`
	StartAt cli.Optional[string] `placeholder:"TIME" help:"Get ready, then start the sessions at this RFC 3339 time, such as 2030-01-31T12:00:00Z."`
}

// placement is this process's part in a run. It is zero without shardFlags.
type placement struct {
	shard       session.Shard
	startAt     *time.Time
	salt, runID string // those that all shards agree on
}

// placement checks the flags. salt is that of --salt, or empty.
func (f *shardFlags) placement(p *planner, salt string) (place placement, err error) {
	start := ""
	if f.StartAt.Given {
		at, err := time.Parse(time.RFC3339, f.StartAt.Value)
		if err != nil {
			return place, usagef("--start-at %q is not an RFC 3339 time; give one with its zone, such as %s",
				f.StartAt.Value, time.Now().UTC().Add(time.Minute).Format(time.RFC3339))
		}
		place.startAt, start = new(at.UTC()), at.UTC().Format(time.RFC3339Nano)
	}
	if !f.Shard.Given {
		return place, nil
	}
	var job string
	if place.shard, job, err = f.shard(p); err != nil {
		return place, err
	}
	f.Shard.Value = fmt.Sprintf("%d/%d", place.shard.Index, place.shard.Count) // as it is saved
	job = cmp.Or(p.Getenv("PARLEY_JOB_ID"), job)
	switch {
	case salt != "":
		place.salt, place.runID = salt, fingerprint(salt, job)[:26]
	case job+start != "":
		place.salt = fingerprint("salt", job, start)[:12]
		place.runID = fingerprint(place.salt, job)[:26]
	case place.shard.Count > 1:
		// A fixed salt would send every rerun to a warm cache, so each shard keeps a fresh one.
		place.runID = "unnamed"
		p.Note("Warning: this shard picks its own words, so it shares no made-up prefix with the others. " +
			"Give them all the same --start-at, --salt or variable PARLEY_JOB_ID, new for each run.")
	}
	return place, nil
}

// shard reads --shard, and with auto also the launcher's id of the job.
func (f *shardFlags) shard(p *planner) (shard session.Shard, job string, err error) {
	indexText, countText, hasCount := strings.Cut(f.Shard.Value, "/")
	index, count := namedValue{"--shard", indexText}, namedValue{"--shard", countText}
	switch {
	case indexText == "auto":
		l, err := findLaunch(p)
		if err != nil {
			return shard, "", err
		}
		if hasCount && l.count.value != "" && l.count.value != countText {
			return shard, "", usagef("--shard %s disagrees with %s, which is %q; make them the same, or write --shard auto",
				f.Shard.Value, l.count.name, l.count.value)
		}
		if index, job = l.index, l.job; !hasCount {
			if count = l.count; count.value == "" {
				return shard, "", usagef("--shard auto: %s gives this shard's index, but nothing says how many there are; "+
					"write --shard auto/N, or set PARLEY_SHARDS or JOB_COMPLETIONS (in Kubernetes, to the Job's completions)", index.name)
			}
		}
	case !hasCount:
		return shard, "", usagef("--shard %q is neither I/N nor auto; write the first of four as 0/4", f.Shard.Value)
	}
	if shard.Count, err = strconv.Atoi(count.value); err != nil || shard.Count < 1 || shard.Count > report.MostShards {
		return shard, "", usagef("%s: %q is not a count of shards; give one from 1 to %d", count.name, count.value, report.MostShards)
	}
	if shard.Index, err = strconv.Atoi(index.value); err != nil || shard.Index < 0 || shard.Index >= shard.Count {
		return shard, "", usagef("%s: %q is not one of %d shards; they count from 0 to %d", index.name, index.value, shard.Count, shard.Count-1)
	}
	return shard, job, nil
}

func fingerprint(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:])
}

// unsharded gives a study the names of shardFlags, only to refuse them with a reason.
type unsharded struct {
	Shard   profileOnly `hidden:"" study:""`
	StartAt profileOnly `hidden:"" study:""`
}

type profileOnly string

func (*profileOnly) Decode(*kong.DecodeContext) error {
	return errors.New("a study plays its runs in one process; shard `parley profile`, and give the run folders to `parley compare`")
}

// launch is what a cluster's launcher tells a process through its environment.
type launch struct {
	index, count namedValue
	job          string // the same in all processes of one launch; may be empty
}

// namedValue is a value, and the flag or variable that it came from.
type namedValue struct{ name, value string }

// variable returns the first of these that is set.
func (p *planner) variable(names ...string) namedValue {
	for _, name := range names {
		if value := p.Getenv(name); value != "" {
			return namedValue{name, value}
		}
	}
	return namedValue{}
}

// findLaunch asks the innermost launcher first: mpirun may run in a Slurm job, and either in a pod.
func findLaunch(p *planner) (launch, error) {
	count := func(own ...string) namedValue { return p.variable(append(own, "PARLEY_SHARDS", "JOB_COMPLETIONS")...) }
	if rank := p.variable("OMPI_COMM_WORLD_RANK"); rank.value != "" {
		return launch{rank, count("OMPI_COMM_WORLD_SIZE"), p.variable("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid").value}, nil
	}
	if task := p.variable("SLURM_PROCID"); task.value != "" {
		l := launch{task, count("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"), p.Getenv("SLURM_JOB_ID")}
		step := p.variable("SLURM_STEP_ID", "SLURM_STEPID").value
		if step == "" {
			p.Note("Warning: this is no step of the Slurm job, so the other shards may never start; put srun before parley.")
		}
		if l.job != "" {
			l.job += "." + step + "." + p.Getenv("SLURM_RESTART_COUNT")
		}
		return l, nil
	}
	if index := p.variable("JOB_COMPLETION_INDEX"); index.value != "" {
		return launch{index: index, count: count()}, nil
	}
	return launch{}, usagef("--shard auto found none of JOB_COMPLETION_INDEX, SLURM_PROCID and OMPI_COMM_WORLD_RANK; " +
		"start it from an Indexed Job, srun or mpirun, or write --shard I/N")
}
