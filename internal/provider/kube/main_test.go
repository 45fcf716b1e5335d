//go:build !kubernetes

package kube

import (
	"testing"

	"go.uber.org/goleak"
)

// TestMain is left out when the tests use a real cluster, because the provider
// keeps its idle connections to that cluster until the process ends.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
