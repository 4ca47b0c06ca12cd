package html_test

import (
	"log"
	"os"

	"example.com/parley/report"
	"example.com/parley/report/html"
)

func ExampleWrite() {
	summary, err := report.Summarize("artifacts/my-run")
	if err != nil {
		log.Fatal(err)
	}
	if err := html.Write(os.Stdout, summary); err != nil {
		log.Fatal(err)
	}
}
