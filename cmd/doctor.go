package cmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/doctor"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

type doctorOptions struct {
	output   outputFlags
	settings *pflag.FlagSet
}

func newDoctorCommand(p process) *cobra.Command {
	var options doctorOptions
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check that sandboxes can run, and suggest fixes",
		Long: `Check that sandboxes can run, and show how to fix each problem. If the image is
already present, also start a temporary sandbox and test its isolation from
inside.

This command changes no settings. It exits with 0 if no check failed, and with 1
otherwise.`,
		Example: "  parallel-cc doctor\n  parallel-cc doctor --image alpine --json",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return runDoctor(command.Context(), p, options) },
	}
	options.settings = command.Flags()
	general := []string{"provider", "image", "network", "runtime", "memory", "cpus", "pids"}
	addSettingFlags(command, slices.Concat(general, schema().ExclusiveFlags())...)
	options.output.addFlags(command)
	return command
}

func runDoctor(ctx context.Context, p process, o doctorOptions) error {
	l, err := newLoader(p, o.output, scope{flags: o.settings})
	if err != nil {
		return err
	}
	checks := newDoctor(l)
	var diagnosis doctor.Diagnosis
	err = p.signals.Interrupt(ctx, func(ctx context.Context) error {
		p.log.Status("running checks")
		defer p.log.Status("")
		diagnosis = checks.Diagnose(ctx)
		return nil
	})
	if err != nil {
		return err
	}
	if err := printDiagnosis(p.streams.Out, o.output, diagnosis); err != nil {
		return err
	}
	if _, failed := diagnosis.Problem(); failed {
		return failureExit()
	}
	return nil
}

// newDoctor uses the default settings if the user's cannot be loaded, because that failure is one of the findings.
func newDoctor(l loader) doctor.Doctor {
	settings, settingsErr := l.loadSettings()
	if settingsErr != nil {
		settings = schema().Defaults()
	}
	return doctor.Doctor{
		Store:       l.state,
		Env:         l.process.env,
		Config:      settings,
		ConfigError: settingsErr,
		Providers: func(dir session.StateDir) provider.Registry {
			return l.newRegistry(settings, dir, logWithoutWarnings{Log: l.process.log})
		},
	}
}

// logWithoutWarnings turns a provider's warnings into debug messages, because the findings already say the same.
type logWithoutWarnings struct{ provider.Log }

func (l logWithoutWarnings) Warnf(format string, args ...any) { l.Debugf(format, args...) }
