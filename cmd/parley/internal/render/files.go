// Package render writes the command's own output: JSON and a run's result files (files.go), summary.csv (csv.go),
// progress (progress.go, panel.go and console.go) and the report of parley inspect (inspect.go).
package render

import (
	"encoding/json"
	"io"
	"path/filepath"

	"example.com/parley/cmd/parley/internal/gate"
	"example.com/parley/cmd/parley/internal/genaiperf"
	"example.com/parley/internal/atomicfile"
	"example.com/parley/internal/runfolder"
	"example.com/parley/report"
	"example.com/parley/report/html"
	"example.com/parley/report/markdown"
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

// Files writes summary.json, summary.csv, summary.md, the page and GenAI-Perf's two result files into dir.
func Files(dir string, s *report.Summary) error {
	export := genaiperf.ExportName(s.Run)
	for _, file := range []struct {
		name  string
		write func(io.Writer, *report.Summary) error
	}{
		{runfolder.SummaryFile, JSON[report.Summary]}, {runfolder.CSVFile, writeCSV}, {runfolder.PageFile, html.Write},
		{runfolder.MarkdownFile, writeMarkdown},
		{export + ".csv", genaiperf.WriteCSV}, {export + ".json", genaiperf.WriteJSON},
	} {
		if err := atomicfile.Stream(filepath.Join(dir, file.name), func(w io.Writer) error { return file.write(w, s) }); err != nil {
			return err
		}
	}
	return nil
}

func writeMarkdown(w io.Writer, s *report.Summary) error {
	return markdown.Write(w, s, gate.Verdict(s))
}
