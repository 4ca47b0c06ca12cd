// Package cluster runs the examples for Slurm and Kubernetes on a real Slurm and a real Kubernetes control plane,
// both on loopback, with the binary that the Dockerfile's build command makes.
//
// The tests are behind the build tag "cluster". "make test-cluster" installs what they need and runs them.
package cluster
