package makeflags

import (
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/secret"
)

// IsAutomatic reports whether make or a shell sets a variable by itself.
func IsAutomatic(name string) bool {
	return slices.Contains([]string{
		"MAKEFLAGS", "GNUMAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "MAKEFILE_LIST", "MAKE_RESTARTS",
		"MAKE_TERMERR", "MAKE_TERMOUT", "SHELL", "SHLVL", "PWD", "OLDPWD", "_",
	}, name)
}

// Exports returns NAME=VALUE entries for the named variables, which a makefile has exported. Like Variables, it
// withholds those that look like secrets or apply only to the host.
func (s SubMake) Exports(names []string) []string {
	commandLine := Parse(s.Env.Get("MAKEFLAGS")).Variables
	exported := s.exportedVariables(names)
	secrets := slices.Concat(s.secretValues(slices.Concat(commandLine, exported)), s.inheritedSecrets())
	hostPaths := s.checkoutPaths()
	var env, withheld []string
	for _, v := range exported {
		isInValue := func(text string) bool { return strings.Contains(v.Value, text) }
		if slices.ContainsFunc(secrets, isInValue) || secret.IsInBuildSetting(v.Name, v.Value) || s.IsWithheld(v.Name) {
			withheld = append(withheld, v.Name)
			continue
		}
		env = append(env, v.Name+"="+translatePaths(v.Value, hostPaths, s.Root))
	}
	s.warnOfExports(withheld, "they look like secrets")
	return env
}

// WithholdExports takes the place of Exports for a command that gets none, and tells the user the reason.
func (s SubMake) WithholdExports(names []string, reason string) {
	var withheld []string
	for _, v := range s.exportedVariables(names) {
		withheld = append(withheld, v.Name)
	}
	s.warnOfExports(withheld, reason)
}

// exportedVariables leaves out the variables that the sandbox gets in another way, or must have its own value of.
func (s SubMake) exportedVariables(names []string) []Variable {
	commandLine := Parse(s.Env.Get("MAKEFLAGS")).Variables
	var exported []Variable
	for _, name := range names {
		value, isSet := s.Env.Lookup(name)
		isFromCommandLine := slices.ContainsFunc(commandLine, func(v Variable) bool { return v.Name == name })
		if isSet && !isFromCommandLine && !IsAutomatic(name) && !DescribesHost(name) && !s.isPassed(name) {
			exported = append(exported, Variable{Name: name, Value: value})
		}
	}
	return exported
}

func (s SubMake) warnOfExports(withheld []string, reason string) {
	if len(withheld) > 0 {
		s.Log.Warnf("these variables that the makefile exports were not passed to the sandbox, "+
			"because %s: %s; use --env NAME to pass one", reason, strings.Join(withheld, ", "))
	}
}

// inheritedSecrets returns the values of the host's secret variables, which a makefile may have put into its own.
func (s SubMake) inheritedSecrets() []string {
	return secret.Texts(s.Env.Select(func(name string) bool {
		return !s.isPassed(name) && secret.IsInBuildSetting(name, s.Env.Get(name))
	}))
}

// CheckoutPath returns those of dirs that are in the checkout, as the sandbox names them.
func (s SubMake) CheckoutPath(dirs []string) []string {
	var translated []string
	for _, dir := range dirs {
		if !strings.HasPrefix(dir, "/") {
			translated = append(translated, dir)
			continue
		}
		for _, checkout := range s.checkoutPaths() {
			if name, inside := fsutil.Within(checkout, dir); inside {
				translated = append(translated, s.Root+"/"+name)
				break
			}
		}
	}
	return translated
}
