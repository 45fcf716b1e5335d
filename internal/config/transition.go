package config

import "github.com/spf13/pflag"

// AddFlags defines the flags of the general settings. Only a test in internal/textfile still calls it.
// Delete this file and Sources.Providers once that test uses Schema.AddFlags.
func AddFlags(flags *pflag.FlagSet, _ []string) { Schema{}.AddFlags(flags) }
