package cmd

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/hint"
)

// dockerTTYFlag is the long name of -t, which unlike --tty takes no value.
const dockerTTYFlag = "short-t"

// addDockerFlags makes sandbox-run or `sandbox exec` accept those of Docker's flags that can mean the same here. They
// are hidden, because each is only another way to write a flag or a default. Call it after all other flags are defined.
func addDockerFlags(command *cobra.Command) {
	flags := command.Flags()
	addAlias(flags, "short-w", "w", "workdir")
	addAlias(flags, "short-u", "u", "user")
	addAlias(flags, "short-m", "m", "memory")
	addAlias(flags, "short-l", "l", "label")
	addAlias(flags, "net", "", "network")
	addAlias(flags, "pids-limit", "", "pids")
	addHiddenSwitch(flags, "interactive", "i") // Stdin is connected by default.
	addHiddenSwitch(flags, dockerTTYFlag, "t")
	if flags.Lookup("keep") != nil {
		addHiddenSwitch(flags, "rm", "")
		addHiddenSwitch(flags, "init", "") // The guest is an init process.
	}
}

// applyDockerFlags sets the flags that -t and --rm stand for. Call it after all flags have been parsed.
func applyDockerFlags(flags *pflag.FlagSet) error {
	// Docker's users add -t to -d only to keep a container alive.
	if boolFlag(flags, dockerTTYFlag) && !flags.Changed("tty") && !boolFlag(flags, "detach") {
		if err := flags.Set("tty", "always"); err != nil {
			return err
		}
	}
	if isIdleShell(flags) {
		return hint.New("a detached shell has no input, so it would exit at once, and its sandbox would be removed",
			"leave out the shell: `parallel-cc sandbox-run --detach --name NAME` keeps a sandbox for `sandbox exec`")
	}
	if mounts, _ := flags.GetStringArray("mount"); slices.ContainsFunc(mounts, isDockerMount) {
		return hint.New("--mount does not take Docker's list of keys and values", mountHint)
	}
	switch {
	case !boolFlag(flags, "rm"):
		return nil
	case boolFlag(flags, "keep") || boolFlag(flags, "no-cleanup") || flags.Changed("container"):
		return hint.New("--rm cannot be used with --keep or --container", "remove one of the two flags")
	}
	return flags.Set("keep", "false") // This overrides the setting sandbox.autoCleanup.
}

// isIdleShell recognises `docker run -dit IMAGE bash`, whose shell is there only to keep the container running.
func isIdleShell(flags *pflag.FlagSet) bool {
	holdsInput := boolFlag(flags, "interactive") || boolFlag(flags, dockerTTYFlag)
	isRemoved := flags.Lookup("keep") != nil && !boolFlag(flags, "keep") && !boolFlag(flags, "no-cleanup")
	shells := []string{"sh", "ash", "bash", "zsh"}
	isShell := flags.NArg() == 1 && slices.Contains(shells, path.Base(flags.Arg(0)))
	return boolFlag(flags, "detach") && holdsInput && isRemoved && isShell
}

func isDockerMount(text string) bool {
	key, _, _ := strings.Cut(text, "=")
	return strings.Contains(text, ",") && slices.Contains([]string{"type", "src", "source", "dst", "target"}, key)
}

// addAlias defines a hidden flag that sets the flag named target. It does nothing if flags lacks that flag.
func addAlias(flags *pflag.FlagSet, name, shorthand, target string) {
	if flags.Lookup(target) != nil {
		flags.VarPF(aliasValue{flags: flags, target: target}, name, shorthand, "").Hidden = true
	}
}

func addHiddenSwitch(flags *pflag.FlagSet, name, shorthand string) {
	flags.BoolP(name, shorthand, false, "")
	flags.Lookup(name).Hidden = true
}

// aliasValue passes its value on to another flag.
type aliasValue struct {
	flags  *pflag.FlagSet
	target string
}

func (v aliasValue) Set(text string) error { return v.flags.Set(v.target, text) }

func (v aliasValue) String() string { return "" }

func (v aliasValue) Type() string { return "string" }

const mountHint = "use `--mount SRC:DST`, which is read-only unless you add `:rw`; " +
	"the checkout needs no mount, and is at /workspace"

// dockerFlagHint returns what to use in place of the flag of Docker's that err reports as unknown, or "".
func dockerFlagHint(command *cobra.Command, err error) string {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return ""
	}
	var advice []flagAdvice
	switch command.Name() {
	case runCommandName, "run":
		advice = runFlagAdvice()
	case "exec":
		advice = execFlagAdvice()
	case "list", "ls", "ps":
		advice = []flagAdvice{
			{"filter f", "filter with --status, --label or --repo"},
			{"format no-trunc", "use --json, or --ids for the full IDs"},
			{"latest l last n", "the newest run comes first in `parallel-cc sandbox list --ids`"},
		}
	case "logs":
		advice = []flagAdvice{{"since until timestamps t", "the log has no times; --lines N shows its end"}}
	case "inspect", "status":
		advice = []flagAdvice{{"format f", "use --json, and select a value with jq"}}
	case "kill", "rm", "stop", "restart":
		advice = []flagAdvice{
			{"signal s time timeout t", "the sandbox's processes always get SIGTERM, and are killed after 10 seconds"},
			{"all a", "`parallel-cc sandbox kill --all` stops and removes every sandbox"},
		}
	case "prune":
		advice = []flagAdvice{{"force f", "remove the flag: prune asks no question"}}
	}
	for _, entry := range advice {
		if slices.Contains(strings.Fields(entry.names), unknown.GetSpecifiedName()) {
			return entry.hint
		}
	}
	return ""
}

// flagAdvice is the hint for some of Docker's flags. Their names are separated by spaces.
type flagAdvice struct{ names, hint string }

func execFlagAdvice() []flagAdvice {
	return []flagAdvice{
		{"privileged", "a sandbox cannot be given privileges"},
		{"detach-keys", "start the command with --detach, and read its output with `parallel-cc sandbox logs`"},
	}
}

func runFlagAdvice() []flagAdvice {
	return []flagAdvice{
		{"volume v", mountHint},
		{"volumes-from volume-driver", "a sandbox has no named volumes; " + mountHint},
		{"tmpfs", "/tmp and HOME are already writable and temporary"},
		{"ulimit", "use your shell's `ulimit` before parallel-cc: the command inherits its limits"},
		{"privileged cap-add security-opt device device-cgroup-rule gpus sysctl",
			"a sandbox cannot be given privileges or devices; `--user root` can install packages, and " +
				"`--container NAME` runs the command in a container that you have started yourself"},
		{"cap-drop", "remove the flag: a sandbox already drops capabilities"},
		{"pid ipc uts userns cgroupns cgroup-parent",
			"a sandbox has its own namespaces; `--container NAME` runs the command in a container of yours"},
		{"platform", "pull the image for that platform with `docker pull --platform`, and name it with --image"},
		{"add-host link dns dns-search dns-option network-alias ip ip6 mac-address",
			"allow a host with `--allow-host HOST[:PORT]`, or join one of the engine's networks with --network NAME"},
		{"expose publish-all P", "name each port, as in `--publish 3000`"},
		{"hostname domainname", "the host name cannot be chosen; --name names the sandbox"},
		{"restart", "a command is not restarted by itself; `parallel-cc sandbox restart ID` runs a detached one again"},
		{"memory-swap memory-reservation memory-swappiness oom-kill-disable oom-score-adj",
			"use --memory; a sandbox has no swap"},
		{"cpu-shares cpu-quota cpu-period cpuset-cpus", "use --cpus"},
		{"group-add", "use `--user USER:GROUP`"},
		{"health-cmd health-interval health-retries health-timeout health-start-period no-healthcheck",
			"to wait until a server is ready, use `--detach --wait-port PORT`"},
		{"log-driver log-opt", "`parallel-cc sandbox logs ID` shows the output of a detached run"},
		{"cidfile", "--detach prints the ID, and --name gives the sandbox a name"},
		{"attach a sig-proxy detach-keys",
			"remove the flag: streams and signals are connected unless you give --detach"},
		{"stop-signal stop-timeout", "the command always gets SIGTERM, and is killed after 10 seconds"},
		{"label-file", "give each label with --label KEY=VALUE"},
	}
}
