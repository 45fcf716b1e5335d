package provider

import (
	"errors"

	"parallel-cc/internal/hint"
)

// Report is what Probe found.
type Report struct {
	Version string
	// Caveat is what every user of the back end should know, however the checks went.
	Caveat string
	// Checks is never empty, and starts with that of the back end itself.
	Checks []Check
	// EnforcesLimits means that memory, CPU and process limits all work here.
	EnforcesLimits bool
	// Ready means that Create would have nothing to fetch or build.
	Ready bool
	// Slow means that a first Create may still take minutes.
	Slow bool
}

// Problem returns the first failed check: the reason that no sandbox can run.
func (r Report) Problem() (Check, bool) {
	for _, check := range r.Checks {
		if check.Status == Fail {
			return check, true
		}
	}
	return Check{}, false
}

// Status is the outcome of a Check.
type Status string

// Only Fail keeps a sandbox from running.
const (
	OK   Status = "ok"
	Info Status = "info"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding about the machine.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Failed turns an error and its hint into a failed check.
func Failed(name string, err error) Check {
	if bad, ok := errors.AsType[*SettingError](err); ok {
		name, err = bad.Setting, bad.Err // it need not have come from the flag
	}
	return Check{Name: name, Status: Fail, Detail: err.Error(), Remedy: hint.Of(err)}
}
