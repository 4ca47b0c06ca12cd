package genaiperf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Setting is one flag that a file stands for.
type Setting struct {
	Flag, Value string // the flag's long name, without dashes
	Key         string // dotted, as in input.sessions.num
	Line        int
}

// keyError is an error at a key. Each enclosing section adds its name to the key.
type keyError struct {
	line  int
	key   string
	cause error
}

func (f *keyError) Error() string { return strings.TrimPrefix(f.key+": ", ": ") + f.cause.Error() }

var (
	yamlLine   = regexp.MustCompile(`^(?:unmarshal errors:\s*)?line (\d+): (.*)`)
	yamlSyntax = regexp.MustCompile(`^found |not find |not allowed in this context`)
)

// Read returns the flags that a YAML file stands for, in its order. Errors start with name and the line.
func Read(name string, data []byte) ([]Setting, error) {
	root, err := parseYAML(data)
	if err != nil {
		text := strings.TrimPrefix(err.Error(), "yaml: ")
		if m := yamlLine.FindStringSubmatch(text); m != nil {
			name, text = name+":"+m[1], m[2]
		} else if yamlSyntax.MatchString(text) {
			name += ":1" // The parser gives no number for the first line.
		}
		return nil, fmt.Errorf("%s: bad YAML: %s; check the indentation (spaces only), the quotes and the space after each colon", name, text)
	}
	if isEmpty(root) {
		return nil, fmt.Errorf("%s is empty; give it settings, such as model_names: NAME", name)
	}
	settings, err := readSection(tree, root)
	if err != nil {
		f := locate(err, root.Line, "")
		return nil, fmt.Errorf("%s:%d: %w", name, f.line, f)
	}
	return settings, nil
}

func parseYAML(data []byte) (*yaml.Node, error) {
	root := new(yaml.Node)
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			// Only decoding finds a repeated key, or an alias that holds itself.
			return root, root.Decode(new(any))
		case err != nil:
			return nil, err
		case isEmpty(document.Content[0]):
		case !isEmpty(root):
			return nil, fmt.Errorf("line %d: a second document begins, and a file holds one run", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// locate puts name in front of the key of err, and gives it the line unless it has one.
func locate(err error, line int, name string) *keyError {
	f, ok := errors.AsType[*keyError](err)
	if !ok {
		f = &keyError{line: line, cause: err}
	}
	f.key = dotted(name, f.key)
	return f
}

func dotted(outer, inner string) string { return strings.Trim(outer+"."+inner, ".") }

func readSection(parent key, node *yaml.Node) (all []Setting, err error) {
	if node.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("needs keys, each with a colon and a space, from: %s", parent.names())
	}
	seen := map[string]bool{}
	for _, e := range entries(node) {
		i := slices.IndexFunc(parent.keys, func(k key) bool { return k.readable() && e.name != "" && (e.name == k.name || e.name == k.alias) })
		if i < 0 {
			// What follows a colon is a value that lacks its space, and may be a secret.
			name, _, _ := strings.Cut(e.name, ":")
			return nil, &keyError{line: e.line, cause: fmt.Errorf("unknown key %q; write KEY: VALUE with one of: %s", name, parent.names())}
		}
		k := parent.keys[i]
		if seen[k.name] {
			return nil, &keyError{line: e.line, cause: fmt.Errorf("%s and %s are the same key; keep one", k.name, k.alias)}
		}
		seen[k.name] = true
		settings, err := k.settings(e.value)
		if err != nil {
			return nil, locate(err, e.line, e.name)
		}
		for _, s := range settings {
			s.Key, s.Line = dotted(e.name, s.Key), cmp.Or(s.Line, e.line)
			all = append(all, s)
		}
	}
	return all, nil
}

func (k key) readable() bool { return k.read != nil || k.keys != nil }

func (k key) names() string {
	var names []string
	for _, child := range k.keys {
		if child.readable() {
			names = append(names, child.name)
		}
	}
	return strings.Join(names, ", ")
}

func (k key) settings(value *yaml.Node) ([]Setting, error) {
	switch {
	case isEmpty(value) && k.name == "fixed_schedule": // The key alone turns it on.
		return k.set("true"), nil
	case isEmpty(value) || k.isDefault(value):
		return nil, nil
	case k.keys != nil:
		return readSection(k, value)
	}
	return k.read(k, value)
}

func (k key) set(value string) []Setting { return []Setting{{Flag: k.flag, Value: value}} }

func (k key) isDefault(value *yaml.Node) bool {
	if value.Kind == yaml.SequenceNode && len(value.Content) == 1 {
		value = resolve(value.Content[0])
	}
	if k.byDefault == "" || value.Kind != yaml.ScalarNode {
		return false
	}
	byDefault := strings.Trim(k.byDefault, `[]"`)
	if on, err := boolOf(value); err == nil && byDefault == "false" {
		return !on
	}
	if n, err := numberOf(value); err == nil {
		return n == strings.TrimSuffix(byDefault, ".0")
	}
	// A setting without a flag, such as a format, is a word in any case; a path is not.
	return value.Value == byDefault || k.flag == "" && strings.EqualFold(value.Value, byDefault)
}

func isEmpty(node *yaml.Node) bool {
	return node.ShortTag() == "!!null" || node.Value == "" && len(node.Content) == 0
}

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// entry is one key of a mapping.
type entry struct {
	name  string
	line  int
	value *yaml.Node
}

// entries returns the keys of a mapping, then those that it merges with << and does not override.
func entries(mapping *yaml.Node) []entry {
	var own, merged []entry
	for pair := range slices.Chunk(mapping.Content, 2) {
		name, value := resolve(pair[0]), resolve(pair[1])
		if name.ShortTag() != "!!merge" {
			own = append(own, entry{name.Value, pair[0].Line, value})
			continue
		}
		for _, source := range items(value) {
			merged = append(merged, entries(source)...)
		}
	}
	for _, e := range merged {
		if !slices.ContainsFunc(own, func(o entry) bool { return o.name == e.name }) {
			own = append(own, e)
		}
	}
	return own
}

// items returns the elements of a list, or else the node itself.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	list := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		list[i] = resolve(item)
	}
	return list
}
