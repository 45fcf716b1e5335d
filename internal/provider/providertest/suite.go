package providertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// suite is the state of one test of the suite.
type suite struct {
	*testing.T
	ctx context.Context //nolint:containedctx // It carries the deadline of the test.
	Target
}

// create creates a sandbox, which is destroyed when the test ends, and returns its spec.
func (s suite) create(adjust ...func(*provider.Spec)) provider.Spec {
	s.Helper()
	spec := s.Spec(s.T)
	spec.ID = provider.NewID()
	spec.Owner = strings.ToLower(rand.Text())
	for _, change := range adjust {
		change(&spec)
	}
	s.Cleanup(func() { testrig.Must(s, s.Provider.Destroy(context.Background(), spec.ID)) })
	_, err := s.Provider.Create(s.ctx, spec)
	testrig.Must(s, err)
	return spec
}

// network returns the network that the target's sandboxes have.
func (s suite) network() string { return cmp.Or(s.Spec(s.T).Network, provider.NetworkNone) }

// connect opens a tunnel, which is closed when the test ends.
func (s suite) connect(id provider.ID) *client.Client {
	s.Helper()
	box, err := client.Connect(s.ctx, s.Provider, id)
	testrig.Must(s, err)
	s.Cleanup(func() { _ = box.Close() })
	return box
}

func (s suite) createAndConnect(adjust ...func(*provider.Spec)) *client.Client {
	s.Helper()
	return s.connect(s.create(adjust...).ID)
}

func shell(script string) client.Command {
	return client.Command{Args: []string{"sh", "-c", script}, Umask: 0o022}
}

// run runs a script, and returns its stdout and stderr together.
func (s suite) run(box *client.Client, script string) (string, tunnel.Exit) {
	s.Helper()
	var output testrig.Buffer
	command := shell(script)
	command.Stdout = &output
	exit, err := box.Execute(s.ctx, command)
	testrig.Must(s, err)
	return output.String(), exit
}

// expectOutput runs a script that must succeed and print want.
func (s suite) expectOutput(box *client.Client, script, want string) {
	s.Helper()
	if got, exit := s.run(box, script); got != want || exit.Code != 0 {
		s.Errorf("%s: got %q and exit code %d, want %q", script, got, exit.Code, want)
	}
}

// startUntilReady starts a command, and waits until it has printed "ready".
func (s suite) startUntilReady(
	ctx context.Context, box *client.Client, command client.Command,
) (*client.Process, *testrig.Buffer) {
	s.Helper()
	output := &testrig.Buffer{}
	command.Stdout = output
	process := box.Start(ctx, command)
	output.WaitFor(s, "ready")
	return process, output
}

func (s suite) wait(process *client.Process) tunnel.Exit {
	s.Helper()
	exit, err := process.Wait()
	testrig.Must(s, err)
	return exit
}

// expectState checks that Inspect and List agree on the sandbox's state, and that only its owner can list it.
func (s suite) expectState(spec provider.Spec, want provider.State) {
	s.Helper()
	instance, err := s.Provider.Inspect(s.ctx, spec.ID)
	testrig.Must(s, err)
	testrig.Equal(s, "state", instance.State, want)
	if listed := s.listByID(spec.Owner, spec.ID); len(listed) != 1 || !reflect.DeepEqual(listed[0], instance) {
		s.Errorf("listed %v, want %v", listed, instance)
	}
	testrig.Equal(s, "times listed for another owner", len(s.listByID("another", spec.ID)), 0)
}

// listByID returns the owner's sandboxes that have this id. It leaves out the others, because a sandbox
// that another test is creating may not have an owner yet, and may then be listed for every owner.
func (s suite) listByID(owner string, id provider.ID) []provider.Instance {
	s.Helper()
	all, err := s.Provider.List(s.ctx, owner)
	testrig.Must(s, err)
	return slices.DeleteFunc(all, func(i provider.Instance) bool { return i.ID != id })
}

func (s suite) isGone(id provider.ID) bool {
	_, err := s.Provider.Inspect(s.ctx, id)
	return errors.Is(err, provider.ErrNotFound)
}
