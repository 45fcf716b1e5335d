package provider

import (
	"errors"

	"parallel-cc/internal/hint"
)

// Report is the result of Provider.Probe.
type Report struct {
	// Version is the version of the engine, cluster or tool that the provider uses, if it is known.
	Version string
	// Caveat is a note for every user of the provider, whatever the results of the checks.
	Caveat string
	// Checks is never empty, and its first entry says whether the provider itself is available.
	Checks []Check
	// EnforcesLimits means that memory, CPU and process limits all work on this host.
	EnforcesLimits bool
	// Ready means that Create would have nothing to fetch or build.
	Ready bool
	// Slow means that a first Create may still take minutes.
	Slow bool
}

// Problem returns the first failed check, which is the reason that no sandbox can run, and whether there is one.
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

// The outcomes of a check. Only Fail keeps a sandbox from running.
const (
	OK   Status = "ok"
	Info Status = "info"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Check is one finding about the host or the provider.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Failed turns an error and its hint into a failed check.
func Failed(name string, err error) Check {
	// The error of a setting is shown without its flag, because the value may have come from a file or a variable.
	if setting, ok := errors.AsType[*SettingError](err); ok {
		name = setting.Setting
		err = setting.Err
	}
	return Check{Name: name, Status: Fail, Detail: err.Error(), Remedy: hint.Of(err)}
}
