package synth

import (
	"cmp"
	"strconv"

	"example.com/parley/dataset"
	"example.com/parley/internal/ceiling"
)

// SubAgents describes the children of synthetic sessions. A turn's children start together when its reply ends,
// each with a history of its own, and the next turn awaits them all. They spawn none themselves.
type SubAgents struct {
	Probability float64 // that a turn spawns; 0 for no sub-agents
	Count       Dist    // children of a turn that spawns; rounded, at least 1
	Turns       Dist    // per child; rounded, at least 1

	// Where one of these is zero, the parent's applies. Children have their own pool of prefixes, as large as the parents'.
	Input, Think Dist
	PrefixTokens int
}

// addSubAgents gives children to the turns of root, which is session i.
func (g generated) addSubAgents(i int, root dataset.Session) {
	sub, child := g.SubAgents, g
	child.Turns, child.Input, child.Think = sub.Turns, cmp.Or(sub.Input, g.Input), cmp.Or(sub.Think, g.Think)
	child.PrefixTokens = cmp.Or(sub.PrefixTokens, g.PrefixTokens)
	spawns, counts, seeds := g.stream("spawn", i), g.stream("sub-agents", i), g.stream("sub-agent seed", i)
	spawned := 0
	for n := range root.Turns {
		if spawns.Float64() >= sub.Probability {
			continue
		}
		for range sub.Count.count(counts, ceiling.SubAgents) {
			spawned++
			child.Seed = seeds.Uint64()
			s := dataset.Session{ID: root.ID + "." + strconv.Itoa(spawned), Turns: child.turns(0, prefixPool{"sub-agent prefix pool", g.Seed})}
			root.Turns[n].Spawn = append(root.Turns[n].Spawn, s)
			if n+1 < len(root.Turns) {
				root.Turns[n+1].Await = append(root.Turns[n+1].Await, s.ID)
			}
		}
	}
}
