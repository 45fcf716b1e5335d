//go:build linux

package main

import "syscall"

// fault is what is done to a run.
type fault string

const (
	undisturbed  fault = "none"
	interrupt    fault = "INT"
	terminate    fault = "TERM"
	hangUp       fault = "HUP"
	kill         fault = "KILL"
	killByStage  fault = "KILL by stage"
	killSpare    fault = "KILL of the spare"
	closeStdout  fault = "closed stdout"
	closeStderr  fault = "closed stderr"
	stall        fault = "stall"
	silence      fault = "endless stall"
	reset        fault = "reset"
	truncate     fault = "truncation"
	fullState    fault = "full state directory"
	fullCheckout fault = "full checkout"
	remove       fault = "docker rm -f"
	restart      fault = "engine restart"
)

type faultShare struct {
	fault  fault
	weight int
}

// faultShares gives restarts no weight: they go by the run's number, since each disturbs every run in progress.
func faultShares() []faultShare {
	return []faultShare{
		{undisturbed, 4}, {interrupt, 7}, {terminate, 7}, {hangUp, 5}, {kill, 18}, {killByStage, 12}, {killSpare, 20},
		{closeStdout, 4}, {closeStderr, 3}, {stall, 3}, {silence, 1}, {reset, 7}, {truncate, 7},
		{fullState, 7}, {fullCheckout, 7}, {remove, 9}, {restart, 0},
	}
}

// signal returns what the fault sends to the program, or 0.
func (f fault) signal() syscall.Signal {
	switch f {
	case interrupt:
		return syscall.SIGINT
	case terminate:
		return syscall.SIGTERM
	case hangUp:
		return syscall.SIGHUP
	case kill, killByStage:
		return syscall.SIGKILL
	}
	return 0
}

func (f fault) harmsTraffic() bool { return f == stall || f == silence || f == reset || f == truncate }

func (f fault) closesStream() bool { return f == closeStdout || f == closeStderr }

func (f fault) fillsDisk() bool { return f == fullState || f == fullCheckout }
