//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// fault is what is done to a run.
type fault string

const (
	undisturbed  fault = "none"
	interrupt    fault = "INT"
	terminate    fault = "TERM"
	hangUp       fault = "HUP"
	kill         fault = "KILL"
	closeStdout  fault = "closed stdout"
	closeStderr  fault = "closed stderr"
	stall        fault = "stall"
	silence      fault = "endless stall"
	reset        fault = "reset"
	truncate     fault = "truncation"
	fullState    fault = "full state directory"
	fullCheckout fault = "full checkout"
	restart      fault = "engine restart"
)

// signal is 0 for a fault that is none.
func (f fault) signal() syscall.Signal {
	return map[fault]syscall.Signal{interrupt: syscall.SIGINT, terminate: syscall.SIGTERM, hangUp: syscall.SIGHUP, kill: syscall.SIGKILL}[f]
}

func (f fault) needsProxy() bool { return f == stall || f == silence || f == reset || f == truncate }

type share struct {
	fault   fault
	percent int
}

// mix leaves out restarts, which go by number since each disturbs every lane.
func mix() []share {
	return []share{
		{undisturbed, 6}, {interrupt, 10}, {terminate, 10}, {hangUp, 8}, {kill, 20}, {closeStdout, 6}, {closeStderr, 5},
		{stall, 5}, {silence, 1}, {reset, 10}, {truncate, 9}, {fullState, 5}, {fullCheckout, 5},
	}
}

// phase is a part of a run, as its output shows it.
type phase int

const (
	startUp phase = iota
	command
	tearDown
	phases
)

func (p phase) String() string { return [phases]string{"start-up", "command", "tear-down"}[p] }

// plan is all that the seed decides of one run.
type plan struct {
	number int
	copied bool
	code   int
	fault  fault
	// The fault strikes once this fraction of the phase's usual time has passed.
	phase    phase
	fraction float64
	// severity, from 1 to 4, is how many signals or broken connections there
	// are, how many seconds a stall takes, and how little room a disk has.
	severity int
	// overTCP puts the tunnel through the proxy too, and not only the requests.
	overTCP bool
}

func newPlan(seed uint64, number int) plan {
	random := rand.New(rand.NewPCG(seed, uint64(number))) //nolint:gosec // it must be repeatable
	p := plan{
		number: number, copied: random.IntN(2) == 0, code: []int{0, 0, 0, 1, 7, 42}[random.IntN(6)],
		phase: phase(random.IntN(int(phases))), fraction: random.Float64(), severity: 1 + random.IntN(4), overTCP: random.IntN(2) == 0,
	}
	var faults []fault
	for _, s := range mix() {
		faults = append(faults, slices.Repeat([]fault{s.fault}, s.percent)...)
	}
	if p.fault = faults[random.IntN(len(faults))]; number%300 == 50 {
		p.fault = restart
	}
	return p
}

func (p plan) workspace() string {
	if p.copied {
		return "copy"
	}
	return "bind"
}

func (p plan) String() string {
	return fmt.Sprintf("%s, exit %d, fault: %s x%d at %.0f%% of %s", p.workspace(), p.code, p.fault, p.severity, 100*p.fraction, p.phase)
}

// What the command says. It goes to both streams, since either may be closed.
const (
	saidStarted   = "soak: started\n"
	saidCommitted = "soak: committed "
	saidDone      = "soak: done\n"
)

const (
	// gitFailed is the command's exit code if it cannot commit.
	gitFailed = 99
	// outputLines is enough to fill a pipe.
	outputLines = 20_000
)

func (p plan) script() string {
	return fmt.Sprintf(`say() { printf "$1"; printf "$1" >&2; }
say %q
seq %[4]d %[6]d >run-%[4]d && git add run-%[4]d && git commit -qm "run %[4]d" && id=$(git rev-parse HEAD) || exit %[5]d
say "%[2]s$id\n"
seq %[6]d
sleep 0.1
say %[3]q
exit %[7]d`, saidStarted, saidCommitted, saidDone, p.number, gitFailed, outputLines, p.code)
}

// wholeOutput is the stdout of a command that reached its end.
func wholeOutput(commit string) string {
	var text strings.Builder
	text.WriteString(saidStarted + saidCommitted + commit + "\n")
	for line := range outputLines {
		text.WriteString(strconv.Itoa(line+1) + "\n")
	}
	return text.String() + saidDone
}
