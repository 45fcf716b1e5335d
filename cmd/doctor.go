package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"parallel-cc/internal/doctor"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/terminal"
)

type doctorDocument struct {
	failure
	Provider string           `json:"provider,omitempty"`
	Checks   []doctor.Finding `json:"checks"`
}

func newDoctor(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine can run a sandbox",
		Long: `Check that this machine can run a sandbox, and say how to fix what is wrong.
If the image is at hand, also start one, and look at its confinement from inside.

Nothing is changed. The exit code is 0 if a sandbox can run, and 1 if not.`,
		Example: "  parallel-cc doctor\n  parallel-cc doctor --image alpine --json",
		Args:    arguments(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return a.doctor(command) },
	}
	a.addSettingFlags(command, "provider", "image", "network", "runtime", "memory", "cpus", "pids", "context", "namespace", "runtime-class", "template")
	a.addOutputFlags(command)
	return command
}

// withoutWarnings keeps a back end from saying what a check says already.
type withoutWarnings struct{ provider.Log }

func (l withoutWarnings) Warnf(format string, args ...any) { l.Debugf(format, args...) }

func (a *app) doctor(command *cobra.Command) error {
	s, err := a.locate(command, "")
	if err != nil {
		return err
	}
	d := doctor.Doctor{Store: s.store, Env: a.env}
	if d.Config, d.ConfigError = a.load(s); d.ConfigError != nil {
		d.Config = schema().Defaults()
	}
	d.Providers = func(store session.StateDir) provider.Registry {
		return a.registry(d.Config, store, s.store, withoutWarnings{a.log})
	}
	var diagnosis doctor.Diagnosis
	err = a.signals.Interrupt(command.Context(), func(ctx context.Context) error {
		a.log.Status("checking")
		defer a.log.Status("")
		diagnosis = d.Diagnose(ctx)
		return nil
	})
	if err != nil {
		return err
	}
	problem, failed := diagnosis.Problem()
	if a.json {
		err = printJSON(a.streams.Out, doctorDocument{failure{Success: !failed, Error: problem.Detail, Hint: problem.Remedy}, diagnosis.Provider, diagnosis.Findings}, !failed)
	} else {
		_, err = io.WriteString(a.streams.Out, renderDiagnosis(diagnosis, terminal.PaletteFor(a.streams.Out), a.quiet))
	}
	if err == nil && failed {
		return reported{code: 1}
	}
	return err
}

func renderDiagnosis(diagnosis doctor.Diagnosis, palette terminal.Palette, onlyFailures bool) string {
	colours := map[provider.Status]color.Attribute{
		provider.OK: color.FgGreen, provider.Info: color.Faint, provider.Warn: color.FgYellow, provider.Fail: color.FgRed,
	}
	width := 0
	for _, f := range diagnosis.Findings {
		width = max(width, len(f.Name))
	}
	var text strings.Builder
	section := ""
	for _, f := range diagnosis.Findings {
		if onlyFailures && f.Status != provider.Fail {
			continue
		}
		if f.Section != section {
			section = f.Section
			fmt.Fprintln(&text, palette.Paint(section, color.Bold))
		}
		fmt.Fprintf(&text, "  %s  %-*s  %s\n", palette.Paint(fmt.Sprintf("%-4s", f.Status), colours[f.Status]), width, f.Name, oneLine(f.Detail))
		if f.Remedy != "" {
			fmt.Fprintf(&text, "%*s%s %s\n", width+10, "", palette.Paint("fix:", color.FgCyan), oneLine(f.Remedy))
		}
	}
	if _, failed := diagnosis.Problem(); failed {
		fmt.Fprintf(&text, "\n%s\n", palette.Paint("No sandbox can run until the failures above are fixed.", color.FgRed))
	} else if !onlyFailures {
		fmt.Fprintf(&text, "\n%s\n", palette.Paint("Sandboxes can run, with the provider "+diagnosis.Provider+".", color.FgGreen))
	}
	return text.String()
}
