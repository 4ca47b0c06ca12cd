package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var updateReference = flag.Bool("update-reference", false, "rewrite docs/reference/flags.md")

const referenceIntro = `# Flags

<!-- Generated from the flags by "make docs". Do not edit. -->

'parley COMMAND --help' shows the common flags of a command, and '--help-all' shows all of them.
A DURATION needs a unit, as in '500ms' or '5m'. A flag in milliseconds takes a plain number or a duration.
`

func TestFlagReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference/flags.md"
	want := flagReference(t)
	if *updateReference {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is out of date (%v); run make docs", path, err)
	}
}

// flagReference describes each flag under the first command that has it.
func flagReference(t *testing.T) string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(referenceIntro, "'", "`"))
	_, profile := helpOf(t, "profile", "--help-all")
	for _, name := range commandNames(t) {
		_, command := helpOf(t, name, "--help-all")
		usage := strings.TrimSuffix(command.Summary(), " [flags]")
		fmt.Fprintf(&page, "\n## %s\n\n`parley %s`: %s\n", name, usage, command.Help)
		own := command.Flags
		if name != "profile" {
			own = writeSharedFlags(&page, command.Flags, profile.Flags)
		}
		for _, group := range byGroup(own) {
			if name == "profile" {
				fmt.Fprintf(&page, "\n### %s\n", groupOf(group[0]))
			}
			page.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n")
			for _, f := range group {
				page.WriteString(flagRow(f))
			}
		}
	}
	return page.String()
}

// writeSharedFlags says which of profile's flags a command takes, and returns its other flags.
func writeSharedFlags(page *strings.Builder, flags, profile []*kong.Flag) (own []*kong.Flag) {
	own = slices.Clone(flags)
	var taken, lacking []string
	prefix := ""
	for _, group := range byGroup(profile) {
		var has, lacks []string
		for _, p := range group {
			i := slices.IndexFunc(own, func(f *kong.Flag) bool {
				return f.Help == p.Help && f.Default == p.Default && f.Name == strings.TrimPrefix(p.Name, "sim-") ||
					flagRow(f) == flagRow(p)
			})
			if i < 0 {
				lacks = append(lacks, "`--"+p.Name+"`")
				continue
			}
			if own[i].Name != p.Name {
				prefix = " Here their names have no `sim-`."
			}
			has, own = append(has, "`--"+p.Name+"`"), slices.Delete(own, i, i+1)
		}
		if len(has) > len(lacks) {
			title := groupOf(group[0])
			anchor := strings.NewReplacer(" ", "-", ",", "").Replace(strings.ToLower(title))
			has, lacking = []string{fmt.Sprintf("[%s](#%s)", title, anchor)}, append(lacking, lacks...)
		}
		taken = append(taken, has...)
	}
	if len(taken) > 0 {
		fmt.Fprintf(page, "\nIt takes these flags of `profile`: %s.%s\n", strings.Join(taken, ", "), prefix)
	}
	if len(lacking) > 0 {
		fmt.Fprintf(page, "Of those, it leaves out %s.\n", strings.Join(lacking, ", "))
	}
	for _, f := range own {
		f.Group = nil // A command's own flags are few enough for one table.
	}
	return own
}

func groupOf(f *kong.Flag) string { return cmp.Or(f.Group, &kong.Group{Title: "General"}).Title }

// byGroup keeps the groups in the order of the help.
func byGroup(flags []*kong.Flag) (groups [][]*kong.Flag) {
	for _, f := range flags {
		i := slices.IndexFunc(groups, func(g []*kong.Flag) bool { return groupOf(g[0]) == groupOf(f) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

var (
	flagInHelp  = regexp.MustCompile(`--[a-z][a-z-]*`)
	aliasInHelp = regexp.MustCompile(` \(also --[a-z-]+\)`)
)

func flagRow(f *kong.Flag) string {
	names := []string{"--" + f.Name}
	if f.PlaceHolder != "" {
		names[0] += " " + f.PlaceHolder
	}
	if f.Short != 0 {
		names = append(names, "-"+string(f.Short))
	}
	for _, alias := range f.Aliases {
		names = append(names, "--"+alias)
	}
	if f.Tag.Negatable != "" {
		names = append(names, "--no-"+f.Name)
	}
	meaning, byDefault, _ := strings.Cut(flagInHelp.ReplaceAllString(aliasInHelp.ReplaceAllString(f.Help, ""), "`$0`"), "Default: ")
	byDefault, more, _ := strings.Cut(strings.TrimSuffix(byDefault, "."), ". ")
	if more != "" {
		meaning += more + "."
	}
	if f.HasDefault {
		byDefault = "`" + f.Default + "`"
	}
	cells := []string{"`" + strings.Join(names, "`, `") + "`", byDefault, strings.TrimSpace(meaning)}
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}
