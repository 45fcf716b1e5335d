//go:build linux

package main

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestInvalidArgumentsAreRefused(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"", "unknown", "init", "relay", "order a", "lfs a", "seed a b", "filter a b"} {
		Equal(t, line, dispatch(strings.Fields(line)), errUsage)
	}
}

// Kept sandboxes hold old guests, so a verb may be added here but never changed.
func TestVerbsNeverChange(t *testing.T) {
	t.Parallel()
	got := strings.Join(slices.Sorted(maps.Keys(verbs())), " ")
	Equal(t, "the verbs", got, "connect cutoff dial filter init keeper launch lfs limit order relay seed serve summon visit")
}

func TestParseInitOptions(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]initOptions{
		"":               {ownsTunnel: true},
		"via /socket":    {ownsTunnel: true, hostSocket: "/socket"},
		"keep":           {},
		"keep via /sock": {hostSocket: "/sock"},
		"linger 1s":      {linger: &lingerOptions{grace: time.Second}},
		"linger 1s keep": {linger: &lingerOptions{grace: time.Second, keep: true}},
	} {
		got, err := parseInitOptions(strings.Fields(line))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", line, got, err)
		}
	}
	for _, line := range []string{"via", "keep more", "linger", "linger soon"} {
		_, err := parseInitOptions(strings.Fields(line))
		Equal(t, line, err, errUsage)
	}
}

func TestInitEndsWithItsFirstTunnel(t *testing.T) {
	t.Parallel()
	guest := startGuest(t, "init", newSocketName())
	c := guest.connect(t)
	temp := newTree(t, map[string]string{"a": ""})
	Must(t, c.Lease(t.Context(), tunnel.Lease{TempPath: tunnel.Raw(temp)}))
	_, pid := startSleeper(t, c)

	Must(t, c.Close())
	receive(t, "the exit of init", guest.exited)
	Equal(t, "the command has ended", hasExited(pid), true)
	Equal(t, "the temporary path exists", exists(temp), false)
}

func TestAKeptInitOutlivesATunnelUnlessALeaseSaysOtherwise(t *testing.T) {
	t.Parallel()
	socket := newSocketName()
	guest := startGuest(t, "init", socket, "keep")
	Must(t, startGuest(t, "relay", socket).connect(t).Close())

	c := startGuest(t, "relay", socket).connect(t)
	Must(t, c.Lease(t.Context(), tunnel.Lease{EndWithTunnel: true}))
	Must(t, c.Close())
	receive(t, "the exit of init", guest.exited)
}

func TestAnExpiredLeaseTerminatesCommands(t *testing.T) {
	t.Parallel()
	c := startInit(t)
	process, _ := startSleeper(t, c)
	Must(t, c.Lease(t.Context(), tunnel.Lease{Timeout: time.Millisecond, Grace: WaitTimeout}))
	exit, err := process.Wait()
	Must(t, err)
	Equal(t, "the signal", exit.Signal, tunnel.SIGTERM)
	Equal(t, "the sandbox is stopping", exit.Stopping, true)
}

func TestALingeringInitServesFilesAfterItsWorkloadStops(t *testing.T) {
	t.Parallel()
	socket := newSocketName()
	guest := startGuest(t, "init", socket, "linger", "1h")
	owner := startGuest(t, "relay", socket).connect(t)
	_, pid := startSleeper(t, owner)

	Must(t, runControl(socket, "vacate"))
	Equal(t, "the command has ended", hasExited(pid), true)
	receive(t, "the end of the first tunnel", owner.Ended())

	dir := newTree(t, map[string]string{"a": "work"})
	content, err := startGuest(t, "relay", socket).connect(t).Get(t.Context(), dir+"/a", 100)
	Must(t, err)
	Equal(t, "the file", string(content), "work")

	Must(t, runControl(socket, "exit"))
	receive(t, "the exit of init", guest.exited)
}

func TestALingeringInitExitsAfterItsGracePeriod(t *testing.T) {
	t.Parallel()
	socket := newSocketName()
	guest := startGuest(t, "init", socket, "linger", "1ms")
	c := startGuest(t, "relay", socket).connect(t)
	_, err := c.Examine(t.Context(), tunnel.Examine{})
	Must(t, err)
	Must(t, c.Close())
	receive(t, "the exit of init", guest.exited)
}

func TestARelayEndsWhenTheHostIsSilent(t *testing.T) {
	t.Parallel()
	socket := newSocketName()
	startGuest(t, "init", socket, "keep")
	receive(t, "the exit of the relay", startGuest(t, "relay", socket, "1ms").exited)
}
