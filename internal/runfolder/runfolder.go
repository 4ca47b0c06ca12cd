// Package runfolder knows the layout of a run folder: the names of its files, and where runs and shards lie.
// It reads no file's content.
package runfolder

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The files that a run writes as it goes.
const (
	RunFile    = "run.json"
	TurnsFile  = "turns.jsonl"
	TextFile   = "text.jsonl"
	ServerFile = "server_metrics.jsonl"
)

// The files that are worked out from those.
const (
	SummaryFile  = "summary.json"
	CSVFile      = "summary.csv"
	PageFile     = "report.html"
	MarkdownFile = "summary.md"
)

// ShardPrefix begins the name of a shard's folder.
const ShardPrefix = "shard-"

const shardFormat = ShardPrefix + "%d-of-%d"

// ShardName is the name of a shard's folder, within the folder of its run.
func ShardName(index, count int) string { return fmt.Sprintf(shardFormat, index, count) }

// ShardCount returns the count of shards in a name that ShardName made. It returns false for any other name.
func ShardCount(name string) (count int, ok bool) {
	var index int
	_, err := fmt.Sscanf(name, shardFormat, &index, &count)
	return count, err == nil && name == ShardName(index, count)
}

// HasRunFile reports whether dir holds an unsharded run or one shard.
func HasRunFile(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, RunFile))
	return err == nil
}

// IsRun reports whether dir holds a run, sharded or not.
func IsRun(dir string) bool { return HasRunFile(dir) || Shards(dir) != nil }

// Shards returns the folders of the shards in dir.
func Shards(dir string) (dirs []string) {
	for _, child := range Folders(dir) {
		if strings.HasPrefix(filepath.Base(child), ShardPrefix) && HasRunFile(child) {
			dirs = append(dirs, child)
		}
	}
	return dirs
}

// RunsBelow returns the folders with a run file that lie at most depth levels below dir.
func RunsBelow(dir string, depth int) (dirs []string) {
	for _, child := range Folders(dir) {
		if HasRunFile(child) {
			dirs = append(dirs, child)
		} else if depth > 1 {
			dirs = append(dirs, RunsBelow(child, depth-1)...)
		}
	}
	return dirs
}

// Folders lists the folders in dir. It follows links, and leaves out hidden folders such as .previous, unless they are runs:
// earlier releases hid the run of a model named like ./models/llama.
func Folders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // reading dir as a run will say what is wrong
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !entry.Type().IsRegular() && (!strings.HasPrefix(entry.Name(), ".") || IsRun(path)) {
			paths = append(paths, path)
		}
	}
	return paths
}
