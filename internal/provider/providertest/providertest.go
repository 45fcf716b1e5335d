// Package providertest is the conformance suite that every provider must pass.
package providertest

import (
	"context"
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// Target is a provider under test.
type Target struct {
	Provider provider.Provider
	// Spec returns the spec of a sandbox that has busybox's programs. The suite sets its ID and Owner.
	Spec func(t *testing.T) provider.Spec
	// Outside is set for a provider whose sandboxes always have a network interface.
	// It is a HOST:PORT that a sandbox could reach through that interface if it were not isolated.
	Outside string
}

// Run runs the suite, in parallel subtests.
func Run(t *testing.T, target Target) {
	for name, test := range map[string]func(suite){
		"lifecycle":            testLifecycle,
		"ids are validated":    testIDs,
		"owner death":          testOwnerDeath,
		"files outlast owner":  testFilesOutlastTheOwner,
		"kept sandbox":         testKept,
		"second tunnel":        testSecondTunnel,
		"streams":              testStreams,
		"merged streams":       testMergedStreams,
		"single bytes":         testSingleBytes,
		"exit codes":           testExitCodes,
		"signals":              testSignals,
		"timeout":              testTimeout,
		"terminal":             testTerminal,
		"hostile workload":     testHostileWorkload,
		"cancelled command":    testCancelledCommand,
		"files":                testFiles,
		"escaping upload":      testEscapingUpload,
		"workspace volume":     testWorkspaceVolume,
		"bind mounts":          testBindMounts,
		"there is no network":  testNoNetwork,
		"connections":          testConnections,
		"ports":                testPorts,
		"git":                  testGit,
		"egress":               testEgress,
		"leases":               testLeases,
		"arguments are opaque": testArguments,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(context.Background(), testrig.WaitTimeout)
			defer cancel()
			test(suite{T: t, ctx: ctx, Target: target})
		})
	}
}
