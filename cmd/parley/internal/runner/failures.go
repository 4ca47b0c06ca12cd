package runner

import (
	"context"
	"fmt"

	"example.com/parley/dataset"
	"example.com/parley/internal/display"
	"example.com/parley/session"
)

// stopAtFailures ends a run once limit turns have failed. The count lasts across calls, and so includes the warm-up.
func stopAtFailures(drive driver, limit int) driver {
	failed := 0
	return func(ctx context.Context, src dataset.Source, load session.Load, emit func(session.Record) error) error {
		return drive(ctx, src, load, func(rec session.Record) error {
			if err := emit(rec); err != nil || rec.Status != session.Failed {
				return err
			}
			if failed++; failed == limit {
				return fmt.Errorf("%s failed, which is the limit of --max-failures", display.Count(limit, "turn"))
			}
			return nil
		})
	}
}
