package gitsync

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

// falseVariable is set to "false" in git's environment, for use with --config-env.
const falseVariable = "PARALLEL_CC_FALSE"

// findGit returns the path of a git that is not in the checkout, or "".
func findGit(checkout string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, "git"))
		if err == nil && isTrustedDir(checkout, dir) && !isInCheckout(checkout, program) {
			return program
		}
	}
	return ""
}

// trustedPathDirs returns the trusted directories of PATH.
func trustedPathDirs(checkout string) []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !isTrustedDir(checkout, dir)
	})
}

// isTrustedDir reports whether a directory of PATH is outside the checkout. A sandbox could put its own programs into
// any other, such as the node_modules/.bin that npm adds.
func isTrustedDir(checkout, dir string) bool {
	return filepath.IsAbs(dir) && !isInCheckout(checkout, dir)
}

// isInCheckout reports whether path is in the checkout, either as it is written or after its links are resolved. A
// checkout at the root of the file system is exempt, because no program could run otherwise.
func isInCheckout(checkout, path string) bool {
	if checkout == filepath.Dir(checkout) {
		return false
	}
	resolved, _ := fsutil.Resolve(path)
	_, isWrittenInside := fsutil.Within(checkout, path)
	_, resolvesInside := fsutil.Within(checkout, resolved)
	return isWrittenInside || resolvesInside
}

// safetyOptions returns the options that prevent a subcommand from running a hook. It fails if the subcommand would run
// a program from the checkout.
func (g Git) safetyOptions(ctx context.Context, subcommand string) ([]string, error) {
	if subcommand == "config" {
		// It runs no program, and would list the options as if they were the user's settings.
		return nil, nil
	}
	options := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor="}
	if g.isNeutral || neverRunsHooks(subcommand) {
		return options, nil
	}
	// The configuration is read for each command, because a conditional include can change with HEAD.
	config, err := g.listConfig(ctx)
	if err != nil {
		return nil, err
	}
	if contactsRemote(subcommand) {
		if err := g.checkTransportPrograms(config); err != nil {
			return nil, err
		}
	}
	return append(options, disableConfiguredHooks(config)...), nil
}

// neverRunsHooks names frequent subcommands for which the cost of reading the configuration can be saved.
func neverRunsHooks(subcommand string) bool {
	withoutHooks := []string{"for-each-ref", "log", "rev-parse", "rev-list", "cat-file", "index-pack", "var"}
	return slices.Contains(withoutHooks, subcommand)
}

func contactsRemote(subcommand string) bool {
	return slices.Contains([]string{"push", "fetch", "ls-remote"}, subcommand)
}

// disableConfiguredHooks returns options that disable the hooks that git 2.54 and later take from hook.NAME.*. The
// setting core.hooksPath has no effect on those.
func disableConfiguredHooks(config gitconfig.Config) []string {
	var options []string
	for _, setting := range config {
		section, hook, name := gitconfig.SplitKey(setting.Key)
		if section != "hook" || name != "event" {
			continue
		}
		key := strings.TrimSuffix(setting.Key, name) + "enabled"
		if strings.Contains(hook, "=") {
			// The option -c would end the key at the first "=".
			options = append(options, "--config-env="+key+"="+falseVariable)
		} else {
			options = append(options, "-c", key+"=false")
		}
	}
	return options
}

// checkTransportPrograms refuses to contact a remote through a program in the checkout. Such a program is read-only in
// a sandbox, but the files that it loads are not.
func (g Git) checkTransportPrograms(config gitconfig.Config) error {
	for command, source := range g.transportCommands(config) {
		for _, script := range gitconfig.FindScripts(command, g.dir) {
			if isInCheckout(g.checkout, script) {
				const problem = "%s runs %s, which is in the checkout, where a sandbox can change what it does"
				return hint.New(fmt.Sprintf(problem, source, script),
					"move that program out of the checkout, or run `git push` yourself")
			}
		}
	}
	return nil
}

// transportCommands maps each command that git may run to contact a remote to the variable or setting that names it.
func (g Git) transportCommands(config gitconfig.Config) map[string]string {
	variables := []string{"GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_PROXY_COMMAND"}
	commands := map[string]string{}
	for _, entry := range g.env {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(variables, name) {
			commands[value] = name
		}
	}
	for _, setting := range config {
		if setting.NamesTransportProgram() {
			// The subsection is left out of the message, because it may be a URL with a credential.
			section, _, name := gitconfig.SplitKey(setting.Key)
			commands[setting.Value] = section + "." + name
		}
	}
	return commands
}
