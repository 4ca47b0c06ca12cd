package dataset_test

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/parley/dataset"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
)

func TestFolderOfParquetAndZstd(t *testing.T) {
	type row struct {
		Text string `parquet:"text"`
	}
	dir := t.TempDir()
	if err := parquet.WriteFile(filepath.Join(dir, "a.parquet"), []row{{"one"}, {"two"}}); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "b.jsonl.zst"), zstd.EncodeTo(nil, []byte(`{"text": "three"}`)), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := dataset.Open(dir, dataset.Options{})
	if err != nil || file.Len() != 3 {
		t.Fatalf("got %v and %v, want 3 sessions", file, err)
	}
	for i, want := range []string{"one", "two", "three"} {
		if got := file.At(i).Turns[0].Input[0].Parts[0].Text; got != want {
			t.Errorf("session %d says %q, want %q", i, got, want)
		}
	}
}
