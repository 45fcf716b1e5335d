// Package e2e tests the built program end to end, with a real container engine and real git, signals and terminals.
// Run the tests with `make test`.
//
// Each test starts from a fixture (fixture_linux_test.go). Helpers that several files use are in the helper_* files.
package e2e
