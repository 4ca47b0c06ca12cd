//go:build unix

package runner

import (
	"io"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"example.com/parley/session"
)

// claimIn claims the folder "run", and returns the path that it got below artifacts.
func claimIn(t *testing.T, artifacts, runID string, shard session.Shard) (string, func()) {
	dir, release, err := Folder{Path: filepath.Join(artifacts, "run"), ArtifactDir: artifacts}.claim(runID, shard, io.Discard)
	if err != nil {
		t.Error(err)
		return "", func() {}
	}
	t.Cleanup(release)
	return dir[len(artifacts)+1:], release
}

func TestRunsThatStartTogetherGetAFolderEach(t *testing.T) {
	artifacts := t.TempDir()
	runs, studies := make([]string, 4), make([]string, 4)
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() {
			study, _ := NewFolder(filepath.Join(artifacts, "studies", "run"))
			studies[i] = filepath.Base(study)
			runs[i], _ = claimIn(t, artifacts, "same", session.Shard{})
		})
	}
	all.Wait()
	for _, got := range [][]string{runs, studies} {
		if slices.Sort(got); !slices.Equal(got, []string{"run", "run-2", "run-3", "run-4"}) {
			t.Errorf("got %v", got)
		}
	}
}

func TestShardsStayWithTheirSiblings(t *testing.T) {
	artifacts := t.TempDir()
	expect := func(runID string, index int, want string) func() {
		got, release := claimIn(t, artifacts, runID, session.Shard{Index: index, Count: 3})
		if got != want {
			t.Errorf("shard %d of %s got %s, want %s", index, runID, got, want)
		}
		return release
	}
	endFirst := expect("a", 0, "run/shard-0-of-3")
	expect("b", 1, "run-2/shard-1-of-3")
	endSecond := expect("a", 1, "run/shard-1-of-3")
	expect("a", 1, "run-3/shard-1-of-3")
	endFirst()
	endSecond()
	expect("b", 0, "run-2/shard-0-of-3")
}

func TestFolderNameIsNeverHidden(t *testing.T) {
	for text, want := range map[string]string{
		"./models/llama": "models_llama", "../m": "m", ".cache/m": "cache_m", "..": "_", "/models/v1.1": "_models_v1.1",
	} {
		if got := FolderName(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
