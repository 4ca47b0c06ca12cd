package tokens

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/parley/internal/hub"
)

const fileName = "tokenizer.json"

// Load reads a tokenizer from a tokenizer.json, a folder that holds one, or a Hugging Face
// model at a revision ("" is main). A path that exists wins over a model of the same name.
func Load(ctx context.Context, name, revision string) (*Tokenizer, error) {
	file, err := find(ctx, name, revision)
	if err != nil {
		return nil, fmt.Errorf("tokenizer %q: %w", name, err)
	}
	t, err := parse(file.Data)
	if err != nil {
		return nil, fmt.Errorf("tokenizer %q: %w; give the %s of a BPE model", name, err, fileName)
	}
	if file.NotCached != nil {
		t.Notes = append(t.Notes, fmt.Sprintf("the tokenizer was not cached, so the next run downloads it again: %v", file.NotCached))
	}
	return t, nil
}

func find(ctx context.Context, name, revision string) (hub.File, error) {
	info, err := os.Stat(name)
	if err != nil && hub.IsName(name) && !strings.HasSuffix(name, ".json") {
		return hub.Get(ctx, name, revision, fileName)
	}
	path := name
	if err == nil && info.IsDir() {
		path = filepath.Join(name, fileName)
	}
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%q does not exist; give a %s, its folder, or a Hugging Face name (ORG/NAME)", path, fileName)
	}
	return hub.File{Data: data}, err
}

// readFile is bounded, because a model's weights lie next to its tokenizer.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, hub.MaxBytes+1))
	if len(data) > hub.MaxBytes {
		return nil, fmt.Errorf("over the limit of %d MiB; give the model's %s", hub.MaxBytes>>20, fileName)
	}
	return data, err
}
