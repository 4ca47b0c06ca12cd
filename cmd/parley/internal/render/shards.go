package render

import (
	"fmt"

	"example.com/parley/internal/display"
	"example.com/parley/report"
)

// partial reports whether s covers only some of its run's shards.
func partial(s *report.Summary) bool {
	return s.Run.Shard != nil && s.Run.Shard.Count > 1 || s.Shards != nil && s.Shards.Partial
}

// shardParts is what the heading says of shards.
func shardParts(s *report.Summary) []string {
	switch {
	case s.Run.Shard != nil:
		return []string{fmt.Sprintf("shard %d of %d alone", s.Run.Shard.Index, s.Run.Shard.Count)}
	case s.Shards == nil:
		return nil
	}
	merged := display.Count(s.Shards.Count, "shard")
	if s.Shards.Partial {
		merged = "partial: " + display.Integer(len(s.Shards.Merged)) + " of " + merged
	}
	return []string{merged + ", start skew " + display.Fixed(s.Shards.StartSkewMS, 1) + " ms"}
}
