package providertest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func (s suite) expectState(spec provider.Spec, want provider.State) {
	s.Helper()
	instance, err := s.Provider.Inspect(s.ctx, spec.ID)
	testrig.Must(s, err)
	testrig.Equal(s, "state", instance.State, want)
	if listed := s.listed(spec.Owner, spec.ID); len(listed) != 1 || !reflect.DeepEqual(listed[0], instance) {
		s.Errorf("listed %v, want %v", listed, instance)
	}
	testrig.Equal(s, "times listed for another owner", len(s.listed("another", spec.ID)), 0)
}

// listed leaves out other sandboxes: one that another test is making may have no owner yet.
func (s suite) listed(owner string, id provider.ID) []provider.Instance {
	s.Helper()
	all, err := s.Provider.List(s.ctx, owner)
	testrig.Must(s, err)
	return slices.DeleteFunc(all, func(i provider.Instance) bool { return i.ID != id })
}

func (s suite) isGone(id provider.ID) bool {
	_, err := s.Provider.Inspect(s.ctx, id)
	return errors.Is(err, provider.ErrNotFound)
}

func testLifecycle(s suite) {
	spec := s.create()
	if !s.Provider.Capabilities().Remote { // which is started in order to be reached
		s.expectState(spec, provider.Created)
	}
	process, _ := s.begin(s.ctx, s.connect(spec.ID), shell("echo ready; sleep 600"))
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
	for _, id := range []provider.ID{"", "..", "x/../y", valid[:8], valid + "/", provider.ID(strings.ToUpper(string(valid))), "{" + valid + "}"} {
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
	s.begin(s.ctx, box, shell("trap '' TERM HUP; echo ready; sleep 600"))
	testrig.Must(s, box.Close())
	testrig.Eventually(s, "the sandbox to end itself", func() bool {
		instance, err := s.Provider.Inspect(s.ctx, id)
		return errors.Is(err, provider.ErrNotFound) || (s.Provider.Capabilities().Remote && instance.State == provider.Stopped)
	})
}

// testLingering is owner death where the files go with the sandbox.
func testLingering(s suite) {
	if !s.Provider.Capabilities().Remote {
		s.Skip("the back end's sandboxes do not linger")
	}
	id := s.create(func(spec *provider.Spec) { spec.WorkspaceVolume = true }).ID
	box := s.connect(id)
	lasting := shell("echo work >/workspace/f; (setsid sleep 603 >/dev/null 2>&1 &)")
	lasting.Lasting = true
	s.wait(box.Start(s.ctx, lasting))
	s.begin(s.ctx, box, shell("trap '' TERM HUP; "+daemonize))
	other := s.connect(id)
	testrig.Must(s, box.Close())
	select {
	case <-other.Ended():
	case <-s.ctx.Done():
		s.Fatal("another tunnel outlived the owner's")
	}
	later := s.connect(id)
	s.awaitNoSleepers(later)
	s.expect(later, "cat /workspace/f", "work\n")
}

// daemonize leaves behind a process in a session of its own.
const daemonize = "(setsid sleep 601 >/dev/null 2>&1 &); until ps | grep -q '[s]leep 601$'; do :; done; echo ready; sleep 602"

func (s suite) awaitNoSleepers(box *client.Sandbox) {
	s.Helper()
	testrig.Eventually(s, "the command's processes to die", func() bool {
		processes, _ := s.run(box, "ps")
		return !strings.Contains(processes, "sleep 60")
	})
}

func testKept(s suite) {
	spec := s.create(func(spec *provider.Spec) { spec.Keep = true })
	first := s.connect(spec.ID)
	s.expect(first, "echo kept >~/note", "")
	s.begin(s.ctx, first, shell(daemonize))
	testrig.Must(s, first.Close())

	second := s.connect(spec.ID)
	s.awaitNoSleepers(second)
	s.expect(second, "cat ~/note", "kept\n")
	s.expectState(spec, provider.Running)
}

func testLeases(s suite) {
	var specs []provider.Spec
	for _, lease := range []tunnel.Lease{{Tether: true}, {Timeout: time.Millisecond, Grace: time.Minute}} {
		specs = append(specs, s.create(func(spec *provider.Spec) { spec.Keep = true }))
		box := s.connect(specs[len(specs)-1].ID)
		_, _ = box.Lease(s.ctx, lease), box.Close() // it may end before it answers
	}
	for _, spec := range specs {
		testrig.Eventually(s, "the sandbox to stop", func() bool {
			instance, err := s.Provider.Inspect(s.ctx, spec.ID)
			if errors.Is(err, provider.ErrNotFound) && s.Provider.Capabilities().Remote { // whose files go with it
				return true
			}
			testrig.Must(s, err)
			return instance.State == provider.Stopped
		})
	}
}

func testFurtherTunnel(s suite) {
	id := s.create().ID
	first, second := s.connect(id), s.connect(id)
	s.expect(second, "echo shared >~/note", "")
	testrig.Must(s, second.Close())
	s.expect(first, "cat ~/note", "shared\n")
}

func testAbandoned(s suite) {
	box := s.start()
	ctx, cancel := context.WithCancel(s.ctx)
	process, _ := s.begin(ctx, box, shell(daemonize))
	cancel()
	if _, err := process.Wait(); !errors.Is(err, context.Canceled) {
		s.Errorf("an abandoned command ended with %v", err)
	}
	s.awaitNoSleepers(box)
}

func testHostileWorkload(s suite) {
	id := s.create(func(spec *provider.Spec) { spec.WorkspaceVolume = s.Provider.Capabilities().Remote }).ID
	box := s.connect(id)
	s.expect(box, `for n in $(seq 1 64); do case $n in 9|19|32|33|34) ;; *) kill -$n $PPID;; esac; kill -$n 1 2>/dev/null; done; echo alive`, "alive\n")
	s.expect(box, `kill -STOP $PPID; echo alive`, "alive\n")
	s.expect(box, `cat /proc/1/environ /proc/$PPID/environ >/dev/null 2>&1 || echo closed`, "closed\n")
	if s.Provider.Capabilities().Remote { // its tunnel is one of the processes
		if _, err := box.Execute(s.ctx, shell("echo work >/workspace/f; kill -9 -1; sleep 600")); !errors.Is(err, client.ErrLost) {
			s.Errorf("a command that killed its tunnel ended with %v", err)
		}
		s.expect(s.connect(id), "cat /workspace/f", "work\n")
		return
	}
	output, exit := s.run(box, `sleep 0.2; kill -9 -1; echo alive; exit 3`)
	testrig.Equal(s, "output", output, "alive\n")
	testrig.Equal(s, "exit code", exit.Code, 3)
}

func testNoNetwork(s suite) {
	if !s.Provider.Capabilities().NetworkIsolation {
		s.Skip("the back end does not isolate the network")
	}
	box := s.start()
	if s.Outside == "" {
		s.expect(box, "ip -o address | grep -v ' lo ' | wc -l", "0\n")
	} else {
		_, exit := s.run(box, "nc -w 3 "+strings.Replace(s.Outside, ":", " ", 1))
		testrig.Equal(s, "it reaches "+s.Outside, exit.Code == 0, s.network() != provider.NetworkNone)
	}
	s.expect(box, "nc -l -p 8080 -e echo hello & until nc localhost 8080 2>/dev/null; do sleep 0.05; done", "hello\n")
}
