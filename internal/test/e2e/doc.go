// Package e2e tests the built program as its users meet it: on a real engine,
// with real git, signals and terminals. Run it with `make test`.
package e2e
