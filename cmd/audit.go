package cmd

import (
	"github.com/spf13/pflag"

	"parallel-cc/internal/run"
)

// auditFlag is the flag --audit.
type auditFlag struct{ enabled bool }

func (f *auditFlag) addTo(flags *pflag.FlagSet) {
	flags.BoolVar(&f.enabled, "audit", false,
		"run an untrusted command on a copy, apply nothing, and report what it did")
	addDetails(flags, "audit", "Secret files are left out of the copy, and the cache is a throwaway one. The report "+
		"lists the changed files, those that the host would run, the files written to `HOME`, and the hosts. "+
		"Apply the changes with `sandbox apply`.")
}

// options returns nil without --audit.
func (f auditFlag) options(flags *pflag.FlagSet) *run.AuditOptions {
	if !f.enabled {
		return nil
	}
	mounts, _ := flags.GetStringArray("mount") // This fails only for a flag that is not defined.
	return &run.AuditOptions{MountFlags: mounts}
}
