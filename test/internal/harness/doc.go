// Package harness holds what the suites under test share.
//
// binary.go builds the parley binary, sandbox.go runs programs and servers in a scratch folder,
// and files.go and records.go read what they wrote. It imports none of Parley's packages,
// so the suites see only what a user sees.
package harness
