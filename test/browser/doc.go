// Package browser opens the pages that the parley binary writes in headless Chromium, and measures their layout.
//
// The tests are behind the build tag "browser". "make test-browser" runs them.
package browser
