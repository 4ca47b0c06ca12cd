package cli

import "github.com/alecthomas/kong"

// Names finds a flag by any of its spellings, dashes included.
type Names map[string]*kong.Flag

// NamesOf indexes flags by their names, aliases, short forms and negations.
func NamesOf(flags []*kong.Flag) Names {
	names := Names{}
	for _, flag := range flags {
		for _, name := range append([]string{flag.Name}, flag.Aliases...) {
			names["--"+name] = flag
		}
		if flag.Short != 0 {
			names["-"+string(flag.Short)] = flag
		}
		if flag.Tag.Negatable != "" {
			names["--no-"+flag.Name] = flag
		}
	}
	return names
}
