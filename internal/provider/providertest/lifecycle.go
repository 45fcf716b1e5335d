package providertest

import (
	"errors"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func testLifecycle(s suite) {
	spec := s.create()
	if !s.Provider.Capabilities().Remote { // Create has to start a remote sandbox, to install the guest.
		s.expectState(spec, provider.Created)
	}
	process, _ := s.startUntilReady(s.ctx, s.connect(spec.ID), shell("echo ready; sleep 600"))
	s.expectState(spec, provider.Running)

	var destroyers sync.WaitGroup
	for range 3 {
		destroyers.Go(func() {
			if err := s.Provider.Destroy(s.ctx, spec.ID); err != nil || !s.isGone(spec.ID) {
				s.Errorf("the sandbox outlived Destroy, whose error is %v", err)
			}
		})
	}
	destroyers.Wait()
	if _, err := process.Wait(); !errors.Is(err, client.ErrLost) {
		s.Errorf("a command in a destroyed sandbox ended with %v", err)
	}
	testrig.Must(s, s.Provider.Destroy(s.ctx, spec.ID))
	testrig.Must(s, s.Provider.Destroy(s.ctx, provider.NewID()))
}

func testIDs(s suite) {
	valid := s.create().ID
	upperCase := provider.ID(strings.ToUpper(string(valid)))
	for _, id := range []provider.ID{"", "..", "x/../y", valid[:8], valid + "/", upperCase, "{" + valid + "}"} {
		spec := s.Spec(s.T)
		spec.ID = id
		_, createErr := s.Provider.Create(s.ctx, spec)
		_, dialErr := s.Provider.Dial(s.ctx, id)
		_, inspectErr := s.Provider.Inspect(s.ctx, id)
		for _, err := range []error{createErr, dialErr, inspectErr, s.Provider.Destroy(s.ctx, id)} {
			if err == nil || !strings.Contains(err.Error(), "not a sandbox id") {
				s.Errorf("the id %q gave %v", id, err)
			}
		}
	}
	testrig.Equal(s, "the real sandbox is gone", s.isGone(valid), false)
}

func testOwnerDeath(s suite) {
	id := s.create().ID
	box := s.connect(id)
	s.startUntilReady(s.ctx, box, shell("trap '' TERM HUP; echo ready; sleep 600"))
	testrig.Must(s, box.Close())
	testrig.Eventually(s, "the sandbox to end itself", func() bool {
		instance, err := s.Provider.Inspect(s.ctx, id)
		isStoppedRemote := s.Provider.Capabilities().Remote && instance.State == provider.Stopped
		return errors.Is(err, provider.ErrNotFound) || isStoppedRemote
	})
}

// testFilesOutlastTheOwner covers the owner's death for a remote sandbox, which holds the only copy of its files.
// Every process and tunnel must end, but the files must remain.
func testFilesOutlastTheOwner(s suite) {
	if !s.Provider.Capabilities().Remote {
		s.Skip("the provider is not remote")
	}
	id := s.create(func(spec *provider.Spec) { spec.WorkspaceVolume = true }).ID
	box := s.connect(id)
	lasting := shell("echo work >/workspace/f; (setsid sleep 603 >/dev/null 2>&1 &)")
	lasting.KeepBackground = true
	s.wait(box.Start(s.ctx, lasting))
	s.startUntilReady(s.ctx, box, shell("trap '' TERM HUP; "+daemonScript))
	other := s.connect(id)
	testrig.Must(s, box.Close())
	select {
	case <-other.Ended():
	case <-s.ctx.Done():
		s.Fatal("another tunnel outlived the owner's")
	}
	later := s.connect(id)
	s.awaitSleepsEnded(later)
	s.expectOutput(later, "cat /workspace/f", "work\n")
}

// daemonScript starts a process in a session of its own, prints "ready", and sleeps.
const daemonScript = "(setsid sleep 601 >/dev/null 2>&1 &); until ps | grep -q '[s]leep 601$'; do :; done; " +
	"echo ready; sleep 602"

// awaitSleepsEnded waits until the long sleeps that the tests' scripts start have all ended.
func (s suite) awaitSleepsEnded(box *client.Client) {
	s.Helper()
	testrig.Eventually(s, "the command's processes to die", func() bool {
		processes, _ := s.run(box, "ps")
		return !strings.Contains(processes, "sleep 60")
	})
}

func testKept(s suite) {
	spec := s.create(func(spec *provider.Spec) { spec.Keep = true })
	first := s.connect(spec.ID)
	s.expectOutput(first, "echo kept >~/note", "")
	s.startUntilReady(s.ctx, first, shell(daemonScript))
	testrig.Must(s, first.Close())

	second := s.connect(spec.ID)
	s.awaitSleepsEnded(second)
	s.expectOutput(second, "cat ~/note", "kept\n")
	s.expectState(spec, provider.Running)
}

func testLeases(s suite) {
	var specs []provider.Spec
	for _, lease := range []tunnel.Lease{{EndWithTunnel: true}, {Timeout: time.Millisecond, Grace: time.Minute}} {
		spec := s.create(func(spec *provider.Spec) { spec.Keep = true })
		specs = append(specs, spec)
		box := s.connect(spec.ID)
		_ = box.Lease(s.ctx, lease) // The sandbox may end before it answers.
		_ = box.Close()
	}
	for _, spec := range specs {
		testrig.Eventually(s, "the sandbox to stop", func() bool {
			instance, err := s.Provider.Inspect(s.ctx, spec.ID)
			// A remote provider may delete a sandbox, with its files, instead of stopping it.
			if errors.Is(err, provider.ErrNotFound) && s.Provider.Capabilities().Remote {
				return true
			}
			testrig.Must(s, err)
			return instance.State == provider.Stopped
		})
	}
}

func testSecondTunnel(s suite) {
	id := s.create().ID
	first := s.connect(id)
	second := s.connect(id)
	s.expectOutput(second, "echo shared >~/note", "")
	testrig.Must(s, second.Close())
	s.expectOutput(first, "cat ~/note", "shared\n")
}
