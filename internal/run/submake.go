package run

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run/makeflags"
	"parallel-cc/internal/secret"
)

// commandEnv returns the variables of the user's command. Our own commands, such
// as a template's set-up, do not get make's, or `make -n` would skip their work.
func (p *Plan) commandEnv() []string { return slices.Concat(p.makeEnv, p.env) }

// subMakeEnv returns what a make that started us would give a sub-make.
func (r *run) subMakeEnv(named []string) []string {
	text, level := os.Getenv("MAKEFLAGS"), os.Getenv("MAKELEVEL")
	if (text == "" && level == "") || hasVariable(named, "MAKEFLAGS") {
		return nil
	}
	flags := makeflags.Parse(text)
	if flags.UnknownJobs {
		flags.Options = append(flags.Options, fmt.Sprint("-j", r.usableCPUs()))
	}
	withheld := r.withholdFromMake(&flags, named)
	if r.Task == nil { // a batch warns once
		r.warnOfMakeVariables(withheld, flags.UnknownVariables)
	}

	tops := r.hostTops()
	var env []string
	for i, option := range flags.Options {
		flags.Options[i] = translatePaths(option, tops)
	}
	for i, v := range flags.Variables {
		flags.Variables[i].Value = translatePaths(v.Value, tops)
		// Make has exported the expanded value, for recipes that are not make. It never exports such a SHELL.
		if value, exported := os.LookupEnv(v.Name); exported && v.Name != "SHELL" {
			env = append(env, v.Name+"="+translatePaths(value, tops))
		}
	}
	if level != "" {
		env = append(env, "MAKELEVEL="+level)
	}
	return append(env, "MAKEFLAGS="+flags.String())
}

func hasVariable(env []string, name string) bool {
	return slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

func (r *run) usableCPUs() int {
	if limit := r.Config.Sandbox.Limits.CPUs.Value; limit > 0 {
		return int(math.Ceil(limit))
	}
	return runtime.NumCPU()
}

// withholdFromMake removes what is secret, or true only of this machine, and names it.
// What the user has passed with -e stays.
func (r *run) withholdFromMake(flags *makeflags.Flags, named []string) (withheld []string) {
	var secrets []string
	for _, v := range flags.Variables {
		if secret.IsInBuildSetting(v.Name, v.Value) && !hasVariable(named, v.Name) {
			secrets = append(secrets, secret.Texts([]string{v.Name + "=" + os.Getenv(v.Name)})...)
		}
	}
	isSecret := func(name, value string) bool {
		return secret.IsInBuildSetting(name, value) || slices.ContainsFunc(secrets, func(text string) bool { return strings.Contains(value, text) })
	}
	flags.Variables = slices.DeleteFunc(flags.Variables, func(v makeflags.Variable) bool {
		unfit := isSecret(v.Name, v.Value) || isSecret(v.Name, os.Getenv(v.Name)) || describesHost(v.Name) || r.brokered(v.Name)
		if !unfit || hasVariable(named, v.Name) {
			return false
		}
		withheld = append(withheld, v.Name)
		return true
	})
	flags.Options = slices.DeleteFunc(flags.Options, func(option string) bool {
		text, isEval := strings.CutPrefix(option, "--eval=")
		if !isEval || !isSecret("", text) {
			return false
		}
		withheld = append(withheld, "--eval")
		return true
	})
	return withheld
}

// describesHost is for the variables of which the sandbox needs its own.
func describesHost(name string) bool {
	isProxy := slices.Contains([]string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"}, strings.ToLower(name))
	return isProxy || slices.Contains([]string{"PATH", "HOME", "TMPDIR", "SSH_AUTH_SOCK"}, name)
}

func (r *run) warnOfMakeVariables(withheld []string, unknown bool) {
	if len(withheld) > 0 {
		r.Log.Warnf("not passed in from make's command line, as secrets or settings of this machine: %s; -e NAME passes a variable", strings.Join(withheld, ", "))
	}
	if unknown {
		r.Log.Warnf("with -e, this make does not say which variables its command line set, so they are not passed in; -e NAME passes one")
	}
}

// hostTops returns the paths by which a makefile knows the top of the checkout, if the sandbox has that at /workspace.
func (r *run) hostTops() []string {
	if r.Container != "" || r.Checkout.Top == "/" {
		return nil
	}
	tops := []string{r.Checkout.Top}
	for dir := os.Getenv("PWD"); filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if resolved, _ := fsutil.Resolve(dir); resolved == r.Checkout.Top { // through a link
			tops = append(tops, dir)
		}
	}
	return tops
}

// translatePaths turns each path that starts at one of tops, as in OUT=$(CURDIR)/build or -I$(PWD), into the one inside.
func translatePaths(text string, tops []string) string {
	const separators = " \t\n=:,;\"'()"
	startsPath := func(before string) bool {
		word := before[strings.LastIndexAny(before, separators)+1:]
		return word == "" || (word[0] == '-' && !strings.Contains(word, "/"))
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		found := slices.IndexFunc(tops, func(top string) bool {
			rest, ok := strings.CutPrefix(text[i:], top)
			return ok && (rest == "" || strings.ContainsAny(rest[:1], "/"+separators))
		})
		if found < 0 || !startsPath(text[:i]) {
			out.WriteByte(text[i])
			continue
		}
		out.WriteString(provider.WorkspaceDir)
		i += len(tops[found]) - 1
	}
	return out.String()
}
