//go:build ship

package ship

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// page is a Markdown file, parted into its sh blocks and what is in no block.
type page struct {
	name   string // from the root
	prose  string
	blocks []block
}

type block struct {
	line   int
	script string
}

func pages(t *testing.T) (all []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			all = append(all, readPage(t, strings.TrimPrefix(path, root+"/")))
		}
	}
	return all
}

func readPage(t *testing.T, name string) page {
	p := page{name: name}
	var fenced bool
	var language string
	for i, line := range strings.Split(read(t, root, name), "\n") {
		tag, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence:
			fenced, language = !fenced, tag
			if language == "sh" {
				p.blocks = append(p.blocks, block{line: i + 1})
			}
		case !fenced:
			p.prose += line + "\n"
		case language == "sh":
			p.blocks[len(p.blocks)-1].script += line + "\n"
		}
	}
	if fenced {
		t.Errorf("%s: a block is never closed", name)
	}
	return p
}

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	link        = regexp.MustCompile(`\]\(([^)#:\s]*)(?:#([^)]*))?\)`) // with no scheme
)

// anchors are the headings, as GitHub names them.
func (p page) anchors() (names []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestDocsLinksResolve(t *testing.T) {
	for _, p := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(p.prose, -1) {
			target, anchor := p.name, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(p.name), match[1])
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, match[1])
			} else if anchor != "" && filepath.Ext(target) == ".md" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", p.name, anchor, target)
			}
		}
	}
}
