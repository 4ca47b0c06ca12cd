package schedule

import "time"

// warmup decides which turns are warm-up, and how much later the run ends because of them.
type warmup struct {
	config Config

	// origin is when the first session after Config.WarmupRequests started. Config.Warmup and Config.Duration count from it.
	origin time.Duration
	// serverWarm is when the first of those requests ended: 0 if there was none, and Never until then.
	serverWarm time.Duration

	// Cold turns are the first turns of Config.WarmupSessions that are due within Config.Warmup. The queue that they
	// leave on the server is no part of a steady load, so the warm-up is extended until they have ended.
	coldTurns int
	extension time.Duration
}

func newWarmup(config Config) warmup {
	if config.WarmupRequests > 0 {
		return warmup{config: config, origin: Never}
	}
	return warmup{config: config}
}

func (w *warmup) isRequest(ordinal int) bool { return ordinal < w.config.WarmupRequests }

func (w *warmup) isSession(s *Session) bool {
	return s.Parent == nil && s.Ordinal < w.config.WarmupSessions
}

func (w *warmup) startsCold(s *Session) bool {
	return w.isSession(s) && len(s.Turns) > 0 && w.config.delay(s.Turns[0]) <= w.config.Warmup
}

// earliestStart keeps measured sessions from a cold server when there are fewer warm-up requests than slots.
func (w *warmup) earliestStart(ordinal int) time.Duration {
	if w.isRequest(ordinal) {
		return 0
	}
	return w.serverWarm
}

func (w *warmup) started(s *Session) {
	if !w.isRequest(s.Ordinal) {
		w.origin = min(w.origin, s.Ready)
	} else if w.serverWarm == 0 && len(s.Turns) > 0 {
		w.serverWarm = Never
	}
	if w.startsCold(s) {
		w.coldTurns++
	}
}

func (w *warmup) ended(s *Session, at time.Duration) {
	if w.isRequest(s.Ordinal) {
		w.serverWarm = min(w.serverWarm, at)
	}
	if s.Sent == 1 && w.startsCold(s) {
		w.coldTurns--
		w.extension = max(w.extension, at-w.config.Warmup)
	}
}

func (w *warmup) extended() bool { return w.coldTurns > 0 }

// covers reports whether the session's latest turn, sent at that time, is warm-up.
// The first turn of a child that starts part-way is, since the server has not seen its history.
func (w *warmup) covers(s *Session, sent time.Duration) bool {
	return w.isRequest(s.Ordinal) || s.warmup || s.Sent == 1 && (w.isSession(s) || s.Parent != nil && s.Played > 0) ||
		w.config.Warmup > 0 && sent-w.origin < w.config.Warmup
}

// postpone returns when a run of this duration ends, or Never while the warm-up leaves that open.
func (w *warmup) postpone(duration time.Duration) time.Duration {
	if w.origin == Never || w.extended() {
		return Never
	}
	return w.origin + w.extension + duration
}
