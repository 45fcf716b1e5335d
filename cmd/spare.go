package cmd

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/background"
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
)

const keepSpareName = "keep-spare"

// readWarmFlag refuses the flag where no spare could serve. A setting is for the runs that one can.
func (a *app) readWarmFlag(flags *pflag.FlagSet, chosen provider.Provider, request *run.Request) error {
	lasts, obstacle := request.Config.Sandbox.Warm, ""
	warms := chosen.Features().Pool != nil
	switch multi, _ := flags.GetBool("multi"); {
	case lasts == 0 || request.DryRun:
		return nil
	case !warms:
		obstacle = "the provider " + chosen.Name()
	case request.Keep || request.Detach != nil || request.Container != "" || multi:
		obstacle = "--keep, --detach, --container or --multi"
	case request.Config.Sandbox.Pull == provider.PullAlways:
		obstacle = "--pull always"
	default:
		request.Warm = &run.Warmth{Lasts: lasts, Program: programStamp(), Start: func(order run.SpareOrder) error { return startKeeper(order, chosen.Features().Pool.Variables()) }}
	}
	if obstacle != "" && flags.Changed("warm") {
		return hint.New("--warm cannot be used with "+obstacle, "leave one out")
	}
	return nil
}

// programStamp changes when the program is built again, which its version need not.
func programStamp() string {
	self, _ := os.Executable()
	info, err := os.Stat(self)
	if err != nil {
		return self
	}
	return fmt.Sprint(self, info.Size(), info.ModTime().UnixNano())
}

// startKeeper gives it none of our arguments, and of our variables only those that lead to the engine and to git's settings.
func startKeeper(order run.SpareOrder, providerVariables []string) error {
	input, err := json.Marshal(order)
	if err != nil {
		return err
	}
	needed := strings.Fields(`PATH HOME USER USERNAME USERPROFILE LOGNAME SYSTEMROOT APPDATA LOCALAPPDATA PROGRAMDATA TMPDIR TEMP WSL_DISTRO_NAME SSH_AUTH_SOCK
		XDG_RUNTIME_DIR XDG_CONFIG_HOME GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM CLAUDE_CONFIG_DIR GORACE`)
	needed = append(needed, providerVariables...)
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(needed, strings.ToUpper(name))
	})
	store, err := session.Locate()
	if err != nil {
		return err
	}
	return background.Spawn([]string{keepSpareName}, append(env, session.HomeVariable+"="+store.Dir), input)
}

func newKeepSpare(a *app) *cobra.Command {
	return hidden(&cobra.Command{
		Use: keepSpareName, Short: "Keep a spare sandbox ready; --warm starts this", Args: arguments(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			var order run.SpareOrder
			if err := json.NewDecoder(a.streams.In).Decode(&order); err != nil {
				return usageError(command, err)
			}
			background.Abandon(a.streams)
			s, err := a.locate(command, order.Checkout)
			if err != nil {
				return err
			}
			s.sources.IgnoreUntrusted = true
			return a.withRegistry(s, func(_ *config.Loaded, registry provider.Registry, _ provider.Provider) error {
				chosen, err := registry.Choose(order.Provider)
				if err != nil {
					return err
				}
				return a.runner(s, chosen).KeepSpare(command.Context(), order)
			})
		},
	})
}
