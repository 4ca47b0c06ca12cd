package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// These become paths in the cache. No segment starts with a dot, so none can leave it.
var (
	namePattern     = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)?$`)
	revisionPattern = regexp.MustCompile(`^\w[\w.+-]*(/\w[\w.+-]*)*$`)
	commitPattern   = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// File is the content of a file of a model.
type File struct {
	Data []byte
	// NotCached is why a download could not be kept for the next run, or nil.
	NotCached error
}

// IsName reports whether name has the form of a model's name: NAME or ORG/NAME.
func IsName(name string) bool {
	// "--" stands for the slash in the cache, so it would alias another model.
	return namePattern.MatchString(name) && !strings.Contains(name, "--") && !strings.Contains(name, "..")
}

// Get returns a JSON file of a model at a branch, tag or commit ("" is main).
// It uses the network only if the cache lacks the file.
func Get(ctx context.Context, model, revision, file string) (File, error) {
	revision = cmp.Or(revision, "main")
	if !IsName(model) {
		return File{}, errors.New("not a Hugging Face name; use the form ORG/NAME")
	}
	if !revisionPattern.MatchString(revision) {
		return File{}, fmt.Errorf("%q is not a revision; give a branch, a tag or a commit", revision)
	}
	cache := cacheOf(model)
	// Stay at the cached commit: moving the ref would hide the cached weights from other tools.
	if commit, ok := cache.commit(revision); ok {
		if data, err := os.ReadFile(cache.snapshot(commit, file)); err == nil {
			return File{Data: data}, nil
		}
		revision = commit
	}
	if offline() {
		return File{}, fmt.Errorf("%s is not cached in %s and HF_HUB_OFFLINE is set; unset it, or give a local file", file, cache)
	}
	data, commit, err := download(ctx, model, revision, file)
	if err != nil {
		return File{}, err
	}
	return File{Data: data, NotCached: cache.store(revision, commit, file, data)}, nil
}

func offline() bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE")))
}

func token() string {
	if token := strings.TrimSpace(os.Getenv("HF_TOKEN")); token != "" {
		return token
	}
	// Public models need no token, so a missing file is not an error.
	data, _ := os.ReadFile(cmp.Or(envPath("HF_TOKEN_PATH"), filepath.Join(home(), "token")))
	return strings.TrimSpace(string(data))
}

func home() string {
	caches := cmp.Or(envPath("XDG_CACHE_HOME"), expandHome("~/.cache"))
	return cmp.Or(envPath("HF_HOME"), filepath.Join(caches, "huggingface"))
}

func envPath(variable string) string { return expandHome(os.Getenv(variable)) }

// expandHome replaces a leading "~/", as huggingface_hub does.
func expandHome(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path
	}
	dir, _ := os.UserHomeDir() // With no home, the path is relative to the working directory.
	return filepath.Join(dir, rest)
}
