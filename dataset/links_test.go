package dataset

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

// linked returns a native row with the given keys under "parley".
func linked(id, parley string) string {
	return fmt.Sprintf(`{"session_id": %q, "input_length": 5, "parley": {%s}}`+"\n", id, parley)
}

// chain returns the rows of a task with depth levels of children, the deepest first.
func chain(depth int) string {
	var b strings.Builder
	b.WriteString(linked(fmt.Sprint(depth), ""))
	for n := depth - 1; n >= 0; n-- {
		b.WriteString(linked(fmt.Sprint(n), fmt.Sprintf(`"spawn": [%d]`, n+1)))
	}
	return b.String()
}

// tree writes a session's turns with their times and links, and its children in place.
func tree(s Session) string {
	var turns []string
	for _, turn := range s.Turns {
		var words []string
		if turn.Await != nil {
			words = append(words, fmt.Sprint("await", turn.Await))
		}
		if turn.At != nil {
			words = append(words, fmt.Sprint("@", *turn.At))
		}
		if turn.Think != nil {
			words = append(words, fmt.Sprint("+", *turn.Think))
		}
		for _, child := range turn.Spawn {
			words = append(words, tree(child))
		}
		turns = append(turns, strings.Join(words, " "))
	}
	if s.Fork {
		s.ID = "fork:" + s.ID
	}
	return s.ID + "(" + strings.Join(turns, "; ") + ")"
}

func wantTrees(t *testing.T, file *File, want ...string) {
	t.Helper()
	var got []string
	for _, s := range all(file) {
		got = append(got, tree(s))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	wantSessions(t, mustGuess(t, mustWrite(t, file), Options{}), all(file))
	wantSessions(t, mustGuess(t, mustWrite(t, all(file)), Options{}), all(file))
}

func TestNativeLinks(t *testing.T) {
	text := linked("c", "") + linked("b", `"fork": true, "think": 30, "spawn": ["c"]`) +
		`{"session_id": "lead", "timestamp": 7, "delay": 100, "parley": {"spawn": ["a", "b"]}}` + "\n" +
		linked("a", "") + linked("lead", `"await": ["a", "b"]`) + `{"timestamp": 9, "input_length": 5}`
	for _, keep := range []bool{false, true} {
		file := mustGuess(t, text, Options{KeepRows: keep})
		wantTrees(t, file, "lead(@7ms a() fork:b(+30ms c()); await[a b] +100ms)", "row-5(@9ms)")
		if file.SubAgents() != 3 || file.Turns() != 6 {
			t.Errorf("%d sub-agents, %d turns", file.SubAgents(), file.Turns())
		}
	}
}

func TestBadLinks(t *testing.T) {
	const spawn, await = `"spawn": ["b"]`, `"await": ["b"]`
	b := linked("b", "")
	for _, c := range []struct{ text, want string }{
		{linked("a", spawn), `:1: the row links to the session "b", but no row has`},
		{linked("a", "") + linked("a", await), `:2: the row links to the session "b", but no row has`},
		{linked("b", spawn), `:1: the row spawns "b", which is this session or one of its ancestors`},
		{linked("root", "") + linked("a", spawn) + linked("b", `"spawn": ["a"]`), `:3: the row spawns "a", which is this session or one`},
		{linked("a", spawn) + linked("c", spawn) + b, `:2: the row spawns "b", which the session "a" spawns already`},
		{linked("a", spawn) + linked("c", await) + b, `:2: the row awaits "b", which no earlier row`},
		{linked("a", await) + linked("a", spawn) + b, `:1: the row awaits "b", which no earlier row`},
		{b + linked("a", spawn+","+await), `:2: the row awaits "b", which no earlier row`},
		{b + linked("a", `"fork": true`), `:2: the session "a" is a fork, but no row spawns it`},
		{linked("a", spawn) + b + linked("b", `"fork": true`), `:3: parley.fork is on a later row`},
		{chain(1001), `:2: the row spawns "1001" more than 1000 levels deep`},
		{dagLine("a", `"spawns": [{"children": ["b"], "join_at": 0}]`, ""), `:1: turn 1: join_at is 0`},
		{dagLine("a", `"spawns": [{"children": ["b"], "join_at": 2}]`, ""), `:1: turn 1: join_at is 2`},
		{dagLine("a", `"forks": ["b"]`, ""), `:1: turn 1: the fork "b" ends its parent`},
		{dagLine("a", `"forks": [{}]`), `:1: turn 1: an entry of forks names no child`},
		{dagLine("a", `"forks": ["b"]`), `:1: the row links to the session "b"`},
		{dagLine("a", `"forks": ["b"]`) + dagLine("a", ""), `:2: session_id is missing or repeated`},
	} {
		if _, err := guess(c.text, Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestDeepestTask(t *testing.T) {
	file := mustGuess(t, chain(1000), Options{})
	if got := strings.Count(mustWrite(t, file), "\n"); file.Len() != 1 || got != 1001 {
		t.Errorf("%d roots, %d rows", file.Len(), got)
	}
}

func TestWriteRefusesBadLinks(t *testing.T) {
	child := []Session{{ID: "b", Turns: []Turn{{}}}}
	for want, src := range map[string]Sessions{
		"repeated":      {{ID: "a", Turns: []Turn{{Spawn: child}}}, {ID: "c", Turns: []Turn{{Spawn: child}}}},
		"has no parent": {{ID: "a", Turns: []Turn{{}}, Fork: true}},
		`awaits "b"`:    {{ID: "a", Turns: []Turn{{Spawn: child, Await: []string{"b"}}}}},
	} {
		if err := Write(io.Discard, src); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWEKATasks(t *testing.T) {
	request := func(at, took, think float64) string {
		return fmt.Sprintf(`{"t":%v,"in":3,"out":1,"api_time":%v,"think_time":%v}`, at, took, think)
	}
	agent := func(id string, at float64, ms string, entries ...string) string {
		return fmt.Sprintf(`{"t":%v,"type":"subagent","agent_id":%q,"duration_ms":%s,"requests":[%s]}`, at, id, ms, strings.Join(entries, ","))
	}
	first := request(0, 2, 0)
	for _, c := range []struct {
		name    string
		entries []string
		want    string
	}{
		{"two at once", []string{first, agent("a", 13, "10000", first, request(5, 1, 3)), agent("b", 23.5, "20000", first), request(30, 1, 28), request(35, 1, 4)},
			"w(@0s w/a(+1s; +3s) w/b(+1.5s); await[w/a w/b] +6.5s; +4s)"},
		{"the parent goes on", []string{first, agent("a", 3, "null", request(0, 10, 0)), request(4, 1, 2), request(20, 1, 15)},
			"w(@0s w/a(+1s); +2s; await[w/a] +7s)"},
		{"no later turn", []string{first, agent("a", 13, "10000", first)}, "w(@0s w/a(+1s))"},
		{"no earlier turn", []string{agent("a", 3, "3000", first), request(5, 1, 0)}, "w(@5s w/a(+0s))"},
		{"rounded times", []string{first, request(10, 2.5, 8), agent("a", 20.5, "8300", first), request(20, 1, 8), request(30, 1, 9)},
			"w(@0s; +8s w/a(+0s); await[w/a] +0s; +9s)"},
		{"exact times", []string{first, request(10.25, 2.5, 8.25), agent("a", 20.5, "8300", first), request(20, 1, 7.25), request(30, 1, 9)},
			"w(@0s w/a(+10.2s); +8.25s; +7.25s; await[w/a] +9s)"},
		{"nested", []string{first, agent("a", 30, "25000", first, agent("b", 13, "10000", first), request(15, 1, 13)), request(32, 1, 30)},
			"w(@0s w/a(+3s w/a/b(+1s); await[w/a/b] +2s); await[w/a] +2s)"},
		{"no sub-agent", []string{first, request(5, 1, 3)}, "w(@0s; @5s +3s)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantTrees(t, mustGuess(t, wekaLine("local", strings.Join(c.entries, ",")), Options{Tasks: true}), c.want)
		})
	}
}

// dagLine returns a dag_jsonl row with a turn for each set of keys.
func dagLine(id string, turns ...string) string {
	for n, keys := range turns {
		turns[n] = "{" + strings.TrimSuffix(`"messages": [{"role": "user", "content": "hi"}],`+keys, ",") + "}"
	}
	return fmt.Sprintf(`{"session_id": %q, "turns": [%s]}`+"\n", id, strings.Join(turns, ","))
}

func TestDAG(t *testing.T) {
	example, err := os.ReadFile("../examples/dag_jsonl.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	file := mustGuess(t, string(example), Options{})
	wantTrees(t, file, "lead(trains(+50ms) fork:budget(+0s); await[trains] +100ms)")
	if turn := file.At(0).Turns[1]; file.Format != "dag_jsonl" || turn.Reset || !turn.Cap || turn.Output != 60 || turn.Extra != nil {
		t.Errorf("%s: %+v", file.Format, turn)
	}

	root := dagLine("r", `"spawns": [{"children": ["a"], "join_at": 2}], "delay": 5`, "", `"forks": ["b"]`)
	root = strings.Replace(root, "{", `{"pre_session_spawns": ["c"], `, 1)
	file = mustGuess(t, dagLine("a", "")+root+dagLine("b", "")+dagLine("c", ""), Options{})
	wantTrees(t, file, "r(c(+0s) a(+0s); +0s; await[a] +0s fork:b(+0s))")

	if file = mustGuess(t, dagLine("a", "", ""), Options{}); file.Format != "multi_turn" {
		t.Errorf("a file without links is read as %s", file.Format)
	}
}
