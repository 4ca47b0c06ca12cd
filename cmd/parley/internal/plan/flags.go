package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/parley/cmd/parley/internal/cli"
)

// Flags is the spec of any command: a pointer to a struct whose tags declare flags.
type Flags interface{ record() *givenFlags }

// givenFlags names the flags that the user set, in order. It serves what treats all flags alike, such as the saved
// command and the notes on unused flags. A field whose absence changes the plan is a cli.Optional or a pointer.
type givenFlags struct{ names []string }

func (g *givenFlags) record() *givenFlags { return g }

func (g givenFlags) given(name string) bool { return slices.Contains(g.names, name) }

// firstGiven returns the first of these flags that was given, with its dashes, or "".
func (g givenFlags) firstGiven(names ...string) string {
	if i := slices.IndexFunc(names, g.given); i >= 0 {
		return "--" + names[i]
	}
	return ""
}

// MarkGiven records that the user set a flag, which must be bound to a field of spec.
func MarkGiven(spec Flags, flag *kong.Flag) {
	g := spec.record()
	g.names = append(slices.Clip(g.names), flag.Name)
	cli.MarkGiven(flag)
}

// flagsOf returns the flags that spec declares, bound to its fields.
func flagsOf(spec Flags) []*kong.Flag {
	parser, err := cli.New(spec)
	if err != nil {
		panic(err) // Only a wrong struct tag can cause this.
	}
	return parser.Model.Flags
}

// Set changes spec as --name=value would: it replaces a single value, and adds to a list. Copies of spec stay as they are.
func Set(spec Flags, name, value string) error {
	flag := cli.NamesOf(flagsOf(spec))["--"+name]
	if flag == nil {
		return usagef("unknown flag --%s", name)
	}
	if list := flag.Target; list.Kind() == reflect.Slice {
		list.SetCap(list.Len())
	}
	if flag.IsBool() {
		value = cmp.Or(map[string]string{"on": "true", "off": "false"}[strings.ToLower(value)], value)
	}
	if err := flag.Parse(kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: value}), flag.Target); err != nil {
		return usagef("%w (see --help)", err)
	}
	if flag.Enum != "" && !flag.EnumMap()[value] {
		return usagef(`--%s must be one of "%s" but got %q (see --help)`, flag.Name, strings.Join(flag.EnumSlice(), `","`), value)
	}
	if name == "no-"+flag.Name {
		on := reflect.Indirect(flag.Target)
		on.SetBool(!on.Bool())
	}
	MarkGiven(spec, flag)
	return nil
}

// inertFlags are GenAI-Perf's flags that Parley has no use for. The tag inert says why.
// If there is a tag only, any other value would have had an effect, and is refused.
type inertFlags struct {
	ServiceKind     string  `hidden:"" only:"openai" inert:"Parley speaks only the HTTP APIs of --endpoint-type"`
	GeneratePlots   bool    `hidden:"" inert:"report.html always has the charts"`
	Verbose         bool    `hidden:"" short:"v" inert:"turns.jsonl has the details"`
	TrustRemoteCode bool    `hidden:"" name:"tokenizer-trust-remote-code" inert:"Parley runs no tokenizer's code"`
	Stability       float64 `hidden:"" name:"stability-percentage" short:"s" inert:"a run does not wait for stable windows"`
	BatchSize       int     `hidden:"" name:"batch-size-text" aliases:"batch-size" short:"b" only:"1" inert:"a request has one prompt"`
}

func (p *planner) checkInertFlags() error {
	for _, flag := range p.flags {
		if !flag.Tag.Has("inert") || !p.given(flag.Name) {
			continue
		}
		why, value := flag.Tag.Get("inert"), fmt.Sprint(flag.Target.Interface())
		if only := flag.Tag.Get("only"); only != "" && value != only {
			return usagef("--%s %q is not supported: %s; drop it", flag.Name, value, why)
		}
		p.noteUnused(why, flag.Name)
	}
	return nil
}
