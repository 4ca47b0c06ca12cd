package plan

// launch is what a cluster's launcher tells a process through its environment.
type launch struct {
	index, count setting
	job          string // the same in all processes of one launch; may be empty
}

// setting is a value, and the flag or variable that it came from.
type setting struct{ name, value string }

// variable returns the first of these that is set.
func (p *planner) variable(names ...string) setting {
	for _, name := range names {
		if value := p.Getenv(name); value != "" {
			return setting{name, value}
		}
	}
	return setting{}
}

// findLaunch asks the innermost launcher first: mpirun may run in a Slurm job, and either in a pod.
func findLaunch(p *planner) (launch, error) {
	count := func(own ...string) setting { return p.variable(append(own, "PARLEY_SHARDS", "JOB_COMPLETIONS")...) }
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
