package main

// requestFlags are GenAI-Perf's load flags, which count requests. A request is a session of one turn.
type requestFlags struct {
	Concurrency   int     `placeholder:"N" help:"Requests in flight, or sessions alive if they have several turns."`
	Rate          float64 `name:"request-rate" placeholder:"N" help:"Requests a second, evenly spaced."`
	FixedSchedule bool    `negatable:"" help:"Insist on replaying a file by its timestamps, or drop them. Default: replay them, unless a flag sets the load."`
	Count         int     `name:"request-count" aliases:"num-requests" placeholder:"N" help:"Requests to measure; a file starts over if it has fewer. It gives way to --num-sessions."`
	Interval      int     `name:"measurement-interval" short:"p" placeholder:"MS" help:"Send for three windows of this many milliseconds."`
	Warmup        int     `name:"warmup-request-count" aliases:"num-warmup-requests" placeholder:"N" help:"Further requests that are played to their end before the run, and are in no figure."`
}
