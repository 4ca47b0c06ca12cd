// Package render shows a run to people and to scripts: on a terminal, as JSON, as CSV and as HTML.
package render

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"

	"example.com/parley/internal/atomicfile"
	"example.com/parley/report"
)

// JSON writes a command's result, such as a summary.
func JSON[Result any](w io.Writer, result *Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// PageFile is the name of a run's page in its folder.
const PageFile = "report.html"

// Files writes summary.json, summary.csv and the page into dir.
func Files(dir string, s *report.Summary) error {
	if err := writeFile(filepath.Join(dir, "summary.json"), s, JSON); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, "summary.csv"), s, writeCSV); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, PageFile), s, writeHTML)
}

func writeFile(path string, s *report.Summary, write func(io.Writer, *report.Summary) error) error {
	var content bytes.Buffer
	if err := write(&content, s); err != nil {
		return err
	}
	return atomicfile.Write(path, content.Bytes())
}
