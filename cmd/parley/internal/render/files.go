// Package render shows a run to people and to scripts: on a terminal, as JSON, as CSV and as HTML.
package render

import (
	"encoding/json"
	"io"
	"path/filepath"

	"example.com/parley/cmd/parley/internal/genaiperf"
	"example.com/parley/internal/atomicfile"
	"example.com/parley/report"
)

// JSON writes a command's result, such as a summary.
func JSON[Result any](w io.Writer, result *Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// SaveJSON replaces the file at path with what JSON writes.
func SaveJSON[Result any](path string, result *Result) error {
	return atomicfile.Stream(path, func(w io.Writer) error { return JSON(w, result) })
}

// PageFile is the name of a run's page in its folder.
const PageFile = "report.html"

// Files writes summary.json, summary.csv, the page and GenAI-Perf's two result files into dir.
func Files(dir string, s *report.Summary) error {
	export := genaiperf.ExportName(s.Run)
	for _, file := range []struct {
		name  string
		write func(io.Writer, *report.Summary) error
	}{
		{"summary.json", JSON[report.Summary]}, {"summary.csv", writeCSV}, {PageFile, writeHTML},
		{export + ".csv", writeGenAICSV}, {export + ".json", writeGenAIJSON},
	} {
		if err := atomicfile.Stream(filepath.Join(dir, file.name), func(w io.Writer) error { return file.write(w, s) }); err != nil {
			return err
		}
	}
	return nil
}
