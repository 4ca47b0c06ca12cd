// Package real tests the parley binary against real inference servers, which run a tiny generated model.
// "transformers serve" runs a small trained one.
//
// The tests are behind the build tag "real". "make test-real" installs the servers and runs them.
// To cover another server, add it to engines.
//
// "make validate" runs prediction_test.go, which is timed and so is otherwise skipped.
//
// The flag -captures records the servers' responses again for the unit tests:
//
//	make test-real ARGS="-run TestCapture -captures session/endpoint/testdata/captures"
package real
