package cmd

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/run"
	"parallel-cc/internal/run/makeflags"
)

// scriptFlags are the flags for a command that a Makefile, a script or a CI job runs.
type scriptFlags struct {
	shell        bool
	shellOptions []string
	ci           bool
	wait         waitPortFlags
}

func (f *scriptFlags) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVarP(&f.shell, shellFlag, "c", false, "run COMMAND as a command line in a shell, as sh -c does")
	addDetails(flags, shellFlag, "The shell is bash, or sh if the image has no bash. --entrypoint chooses another. "+
		"Further arguments become `$0`, `$1` and so on. The shell's own options, such as `-eu -o pipefail`, can be "+
		"given too, so `SHELL := sandbox-run` works in a Makefile.")
	flags.StringArrayVar(&f.shellOptions, shellOptionFlag, nil, "")
	flags.Lookup(shellOptionFlag).Hidden = true
	flags.BoolVar(&f.ci, "ci", false, "pass the CI job's harmless variables, and its output files")
	addDetails(flags, "ci", "This knows GitHub Actions and GitLab CI. It passes no token, and none of `GITHUB_ENV`, "+
		"`GITHUB_PATH` and `GITHUB_STATE`.")
	f.wait.addFlags(command)
}

func (f scriptFlags) request(p process) run.ScriptOptions {
	options := f.wait.request()
	options.CI = f.ci
	if f.shell {
		options.Shell = true
		options.ShellOptions = f.shellOptions
		options.Make = makeflags.FindParent(os.Getppid(), p.env)
		options.CalledByPath = strings.Contains(p.program, "/")
	}
	return options
}

// waitPortFlags are the flags that make a detached command wait for its server.
type waitPortFlags struct {
	ports   portList
	timeout timeLimit
}

func (f *waitPortFlags) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(&f.ports, "wait-port", "detach only once this `port` of the sandbox accepts connections (repeatable)")
	addDetails(flags, "wait-port", "This needs --detach. If the command ends first, or --wait-timeout passes, "+
		"parallel-cc fails and prints the end of the log.")
	flags.Var(&f.timeout, "wait-timeout",
		"stop the command if --wait-port takes longer than this `duration` (default 60s)")
	addDetails(flags, "wait-timeout", "A plain number is minutes, and 0 means no limit.")
}

func (f waitPortFlags) request() run.ScriptOptions {
	return run.ScriptOptions{WaitPorts: f.ports, WaitTimeout: time.Duration(f.timeout)}
}

// portList is the value of a repeatable flag of ports.
type portList []uint16

func (l *portList) Set(text string) error {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil || port == 0 {
		return errors.New("give the port in the sandbox, as a number from 1 to 65535")
	}
	*l = append(*l, uint16(port))
	return nil
}

func (l *portList) String() string { return "" }

func (l *portList) Type() string { return "port" }

// timeLimit is the value of a flag that is written like --timeout. It is zero unless the flag was given.
type timeLimit time.Duration

func (l *timeLimit) Set(text string) error {
	const unlimited = 100 * 365 * 24 * time.Hour
	limit, err := config.ParseTimeLimit(text)
	if err != nil {
		return errors.New("write a duration such as 90s, 10m or 2h")
	}
	if limit == 0 {
		limit = unlimited
	}
	*l = timeLimit(limit)
	return nil
}

func (l *timeLimit) String() string { return "" }

func (l *timeLimit) Type() string { return "duration" }
