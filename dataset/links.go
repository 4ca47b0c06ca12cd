package dataset

import (
	"fmt"
	"slices"

	"example.com/parley/dataset/internal/rows"
)

// maxDepth is how many levels of children a task may have. docs/reference/limits.md states it.
const maxDepth = 1000

// rowLinks ties a row to other sessions, by their ids.
type rowLinks struct {
	spawn, await []string
	fork         bool // of a session's first row
}

// links returns the links of r, which most rows do not have.
func (r *row) links() rowLinks {
	if r.details == nil || r.details.links == nil {
		return rowLinks{}
	}
	return *r.details.links
}

// editLinks returns the links of r, for a reader to add to.
func (t *table) editLinks(r *row) *rowLinks {
	t.hasLinks = true
	if r.details == nil {
		r.details = new(rowDetails)
	}
	return r.details.editLinks()
}

func (a *rowDetails) editLinks() *rowLinks {
	if a.links == nil {
		a.links = new(rowLinks)
	}
	return a.links
}

// readIDs reads a list of session ids.
func readIDs(v rows.Value, what string) ([]string, error) {
	return rows.List(v, what, func(v rows.Value) (string, error) {
		id, err := v.ID("an id in " + what)
		return string(id), err
	})
}

// spawnPoint is where a child is spawned.
type spawnPoint struct {
	parent int32
	row    *row
}

// resolveLinks finds the root sessions, and refuses links that do not form trees.
func (t *table) resolveLinks() error {
	if !t.hasLinks {
		return nil
	}
	spawned := map[int32]spawnPoint{}
	for i := range t.sessions.n {
		for r := range t.rowsOf(t.sessions.at(i)) {
			if err := t.resolveRow(i, r, spawned); err != nil {
				return rows.AtLine(int(r.line), err)
			}
		}
	}
	depths := make([]int32, t.sessions.n)
	for i := range t.sessions.n {
		s := t.sessions.at(i)
		switch first := t.rows.at(s.first); {
		case s.isChild:
			if err := t.checkAncestors(i, spawned, depths); err != nil {
				return err
			}
		case first.links().fork:
			return rows.AtLine(int(first.line), fmt.Errorf(
				"the session %q is a fork, but no row spawns it; add it to a row's parley.spawn, or remove parley.fork", t.name(int(i))))
		default:
			t.roots = append(t.roots, i)
		}
	}
	return nil
}

// resolveRow checks the links of r, a row of session i, and adds its children to spawned.
func (t *table) resolveRow(i int32, r *row, spawned map[int32]spawnPoint) error {
	links := r.links()
	if links.fork && r != t.rows.at(t.sessions.at(i).first) {
		return fmt.Errorf("parley.fork is on a later row of the session %q; move it to the first", t.name(int(i)))
	}
	for n, id := range slices.Concat(links.await, links.spawn) {
		child, known := t.find([]byte(id))
		earlier, hasParent := spawned[child]
		switch awaits := n < len(links.await); {
		case !known:
			return fmt.Errorf("the row links to the session %q, but no row has that session_id; add the session, or correct the id", id)
		case awaits && (!hasParent || earlier.parent != i):
			return fmt.Errorf("the row awaits %q, which no earlier row of the session %q spawns; spawn it there first, or do not await it",
				id, t.name(int(i)))
		case awaits:
		case hasParent:
			return fmt.Errorf("the row spawns %q, which the session %q spawns already; a child has one parent, so give each copy an id of its own",
				id, t.name(int(earlier.parent)))
		default:
			spawned[child] = spawnPoint{i, r}
			t.sessions.at(child).isChild = true
		}
	}
	return nil
}

// checkAncestors refuses a child that is its own ancestor, or lies too deep. It fills in depths, so that it visits no session twice.
func (t *table) checkAncestors(i int32, spawned map[int32]spawnPoint, depths []int32) error {
	const onPath = -1
	var path []int32
	for ; t.sessions.at(i).isChild && depths[i] == 0; i = spawned[i].parent {
		path, depths[i] = append(path, i), onPath
	}
	if depths[i] == onPath {
		return rows.AtLine(int(spawned[i].row.line), fmt.Errorf(
			"the row spawns %q, which is this session or one of its ancestors, so the links form a circle; remove one of them", t.name(int(i))))
	}
	for _, child := range slices.Backward(path) {
		if depths[child] = depths[spawned[child].parent] + 1; depths[child] > maxDepth {
			return rows.AtLine(int(spawned[child].row.line), fmt.Errorf(
				"the row spawns %q more than %d levels deep, which is the limit; split the task", t.name(int(child)), maxDepth))
		}
	}
	return nil
}

// root returns the index of the i-th session that no row spawns.
func (t *table) root(i int) int {
	if t.hasLinks {
		return int(t.roots[i])
	}
	return i
}
