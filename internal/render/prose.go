package render

import "strings"

// Wrap fits text of any origin to the page.
func Wrap(text string) string { return wrap(strings.Fields(Plain(text)), " ") }
