// Package providertest is the conformance suite that every back end must pass.
package providertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// Target is a back end under test.
type Target struct {
	Provider provider.Provider
	// Spec returns a sandbox that has busybox's programs. The suite sets its ID and Owner.
	Spec func(t *testing.T) provider.Spec
	// Outside is for a back end whose sandboxes have a network interface: an address that it would otherwise lead to.
	Outside string
}

// Run runs the suite, in parallel subtests.
func Run(t *testing.T, target Target) {
	for name, test := range map[string]func(suite){
		"lifecycle":            testLifecycle,
		"ids are validated":    testIDs,
		"owner death":          testOwnerDeath,
		"lingering":            testLingering,
		"kept sandbox":         testKept,
		"further tunnel":       testFurtherTunnel,
		"streams":              testStreams,
		"merged streams":       testMergedStreams,
		"single bytes":         testSingleBytes,
		"exit codes":           testExitCodes,
		"signals":              testSignals,
		"timeout":              testTimeout,
		"terminal":             testTerminal,
		"hostile workload":     testHostileWorkload,
		"abandoned command":    testAbandoned,
		"files":                testFiles,
		"escaping upload":      testEscapingUpload,
		"own workspace":        testOwnWorkspace,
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
			ctx, cancel := context.WithTimeout(context.Background(), testrig.Patience)
			defer cancel()
			test(suite{t, ctx, target})
		})
	}
}

type suite struct {
	*testing.T
	ctx context.Context //nolint:containedctx // the deadline of one test
	Target
}

func (s suite) create(adjust ...func(*provider.Spec)) provider.Spec {
	s.Helper()
	spec := s.Spec(s.T)
	spec.ID, spec.Owner = provider.NewID(), strings.ToLower(rand.Text())
	for _, change := range adjust {
		change(&spec)
	}
	s.Cleanup(func() { testrig.Must(s, s.Provider.Destroy(context.Background(), spec.ID)) })
	_, err := s.Provider.Create(s.ctx, spec)
	testrig.Must(s, err)
	return spec
}

func (s suite) network() string { return cmp.Or(s.Spec(s.T).Network, provider.NetworkNone) }

func (s suite) connect(id provider.ID) *client.Sandbox {
	s.Helper()
	box, err := client.Connect(s.ctx, s.Provider, id)
	testrig.Must(s, err)
	s.Cleanup(func() { _ = box.Close() })
	return box
}

func (s suite) start(adjust ...func(*provider.Spec)) *client.Sandbox {
	s.Helper()
	return s.connect(s.create(adjust...).ID)
}

func shell(script string) client.Command {
	return client.Command{Args: []string{"sh", "-c", script}, Umask: 0o022}
}

// run returns a script's output, stderr included.
func (s suite) run(box *client.Sandbox, script string) (string, tunnel.Exit) {
	s.Helper()
	var output testrig.Buffer
	command := shell(script)
	command.Stdout = &output
	exit, err := box.Execute(s.ctx, command)
	testrig.Must(s, err)
	return output.String(), exit
}

// expect runs a script that must succeed, with that output.
func (s suite) expect(box *client.Sandbox, script, want string) {
	s.Helper()
	if got, exit := s.run(box, script); got != want || exit.Code != 0 {
		s.Errorf("%s: got %q and exit code %d, want %q", script, got, exit.Code, want)
	}
}

// begin starts a command, and waits until it has printed "ready".
func (s suite) begin(ctx context.Context, box *client.Sandbox, command client.Command) (*client.Process, *testrig.Buffer) {
	s.Helper()
	output := &testrig.Buffer{}
	command.Stdout = output
	process := box.Start(ctx, command)
	output.Await(s, "ready")
	return process, output
}

func (s suite) wait(process *client.Process) tunnel.Exit {
	s.Helper()
	exit, err := process.Wait()
	testrig.Must(s, err)
	return exit
}
