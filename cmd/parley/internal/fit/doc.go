// Package fit finds the parameters with which the model in internal/engine reproduces measured requests.
//
// [Read] (read.go, and a file for each kind of input) turns files into [Series] (series.go). [Fit] (fit.go) takes a sample
// of them (sample.go), and searches for the costs and limits whose replay (replay.go) comes closest.
// cache.go sizes the prefix cache, and gaps.go says what the data could not tell.
// [Check] (check.go) compares a profile with measurements, and print.go shows the results.
package fit
