package cmd

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
)

// detailsAnnotation holds the sentences that the man pages and the reference add to a flag's usage.
const detailsAnnotation = "details"

// addDetails documents a flag beyond what fits in the help. details is one or more full sentences. It does nothing if
// flags lacks the flag.
func addDetails(flags *pflag.FlagSet, name, details string) {
	_ = flags.SetAnnotation(name, detailsAnnotation, []string{details})
}

// FlagHelp describes a flag, for the help, the man pages and the reference.
type FlagHelp struct {
	Name, Shorthand string
	// Placeholder stands for the flag's value. It is empty for a flag that takes no value.
	Placeholder string
	// Usage is a phrase that starts in lower case. Details, which may be empty, is made of full sentences.
	Usage, Details string
	// Default is empty if the flag has no default worth showing.
	Default string
	// Setting is the key of the setting that the flag overrides, if there is one.
	Setting string
}

func newFlagHelp(flag *pflag.Flag) FlagHelp {
	placeholder, usage := pflag.UnquoteUsage(flag)
	// A placeholder that has capitals already, such as SRC:DST[:ro|rw], uses lower case for its literal parts.
	if placeholder == strings.ToLower(placeholder) {
		placeholder = strings.ToUpper(placeholder)
	}
	if _, isList := flag.Value.(pflag.SliceValue); isList {
		usage += " (repeatable)"
	}
	help := FlagHelp{
		Name:        flag.Name,
		Shorthand:   flag.Shorthand,
		Placeholder: placeholder,
		Usage:       usage,
		Details:     strings.Join(flag.Annotations[detailsAnnotation], " "),
		Setting:     config.KeyOfFlag(flag),
	}
	if !slices.Contains([]string{"0", "false", "[]"}, flag.DefValue) {
		help.Default = flag.DefValue
	}
	return help
}

// Names returns the flag as it is typed, such as "-e, --env".
func (f FlagHelp) Names() string {
	if f.Shorthand == "" {
		return "--" + f.Name
	}
	return "-" + f.Shorthand + ", --" + f.Name
}

// Syntax returns the flag with the placeholder for its value, such as "--image IMAGE".
func (f FlagHelp) Syntax() string { return strings.TrimSpace(f.Names() + " " + f.Placeholder) }

// UsageWithDefault returns the usage, followed by the default if there is one.
func (f FlagHelp) UsageWithDefault() string {
	if f.Default == "" {
		return f.Usage
	}
	return f.Usage + " (default " + f.Default + ")"
}
