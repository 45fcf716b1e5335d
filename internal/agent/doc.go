// Package agent holds what parallel-cc knows about Claude Code as a program: how to start it, which files it reads, and
// how to show its output. What concerns its API and its credentials is in the package broker.
package agent
