// Package cmd is the command line. It turns flags into options, renders results as text or JSON, and maps errors to
// exit codes. The rules of the product are in the packages that it calls.
//
// Each command has a file with three parts: an options struct, a constructor that binds the flags to that struct, and
// a run function that does the work. Output of any size has a file of its own, such as list_output.go for list.go.
// A constructor that takes its run function as an argument does so in order that tests can check the parsing alone.
//
// The commands share these types:
//
//   - process (process.go) holds the streams, the environment, the printer of messages and the signals.
//   - loader (loader.go) finds the checkout, loads the settings and opens the providers.
//   - outputFlags and output (output.go) say how a result is printed.
//   - target (session.go) is the session that an ID on the command line refers to.
//
// Execute is the entry point, root.go lists the commands, registry.go lists the providers, and exit.go chooses every
// exit code. help.go renders the help, and help_groups.go sorts its flags and commands into topics.
package cmd
