//go:build linux

package main

import (
	"slices"
	"syscall"
)

// fault is a failure that the soak injects into a trial. Its value is its name for -fault and in the output.
type fault string

const (
	faultNone            fault = "none"
	faultInterrupt       fault = "INT"
	faultTerminate       fault = "TERM"
	faultHangUp          fault = "HUP"
	faultKill            fault = "KILL"
	faultKillByStage     fault = "KILL by stage"
	faultKillPoolWorker  fault = "KILL of the pool worker"
	faultCloseStdout     fault = "closed stdout"
	faultCloseStderr     fault = "closed stderr"
	faultStall           fault = "stall"
	faultEndlessStall    fault = "endless stall"
	faultReset           fault = "reset"
	faultTruncate        fault = "truncation"
	faultFullState       fault = "full state directory"
	faultFullCheckout    fault = "full checkout"
	faultRemoveContainer fault = "docker rm -f"
	faultRestartEngine   fault = "engine restart"
)

// weightedFault is a fault with its relative chance of being picked.
type weightedFault struct {
	fault  fault
	weight int
}

func allFaults() []weightedFault {
	return []weightedFault{
		{faultNone, 4},
		{faultInterrupt, 7},
		{faultTerminate, 7},
		{faultHangUp, 5},
		{faultKill, 18},
		{faultKillByStage, 12},
		{faultKillPoolWorker, 20},
		{faultCloseStdout, 4},
		{faultCloseStderr, 3},
		{faultStall, 3},
		{faultEndlessStall, 1},
		{faultReset, 7},
		{faultTruncate, 7},
		{faultFullState, 7},
		{faultFullCheckout, 7},
		{faultRemoveContainer, 9},
		// A restart affects every trial in progress, so the planner schedules restarts by the trial's number.
		{faultRestartEngine, 0},
	}
}

func (f fault) isKnown() bool {
	return slices.ContainsFunc(allFaults(), func(known weightedFault) bool { return known.fault == f })
}

// signal returns the signal that the fault sends to parallel-cc, or 0 if it sends none.
func (f fault) signal() syscall.Signal {
	switch f {
	case faultInterrupt:
		return syscall.SIGINT
	case faultTerminate:
		return syscall.SIGTERM
	case faultHangUp:
		return syscall.SIGHUP
	case faultKill, faultKillByStage:
		return syscall.SIGKILL
	default:
		return 0
	}
}

func (f fault) sendsSignal() bool {
	return f.signal() != 0
}

// affectsTraffic reports whether the fault delays or breaks the connections between parallel-cc and the engine.
func (f fault) affectsTraffic() bool {
	return f == faultStall || f == faultEndlessStall || f == faultReset || f == faultTruncate
}

// needsProxy reports whether the fault is injected or timed by an engineProxy.
func (f fault) needsProxy() bool {
	return f.affectsTraffic() || f == faultKillByStage
}

func (f fault) closesStream() bool {
	return f == faultCloseStdout || f == faultCloseStderr
}

func (f fault) fillsDisk() bool {
	return f == faultFullState || f == faultFullCheckout
}
