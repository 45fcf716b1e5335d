//go:build linux

// Command guest is the small static program inside every sandbox. Its first argument is a verb.
// A kept sandbox holds the guest that created it, so a verb and its arguments never change.
//
// These verbs run init, the process that serves tunnels, runs commands and reaps orphans:
//
//	init SOCKET
//		Serve stdio as the first tunnel, and exit when it ends. Relays connect to SOCKET.
//	init SOCKET via PATH
//		Do the same, but use the host's socket PATH as the first tunnel if it accepts a connection.
//	init SOCKET keep
//		Serve only relays, and outlive them all.
//	init SOCKET keep via PATH
//		Do the same, and also take tunnels from a listener, if the host's socket PATH hands one over.
//	init SOCKET linger GRACE [keep]
//		Serve only relays. When the sandbox ends, keep its files available for GRACE. Without keep,
//		the sandbox ends with the first tunnel.
//	init SOCKET ... prepare [link PATH TARGET | readonly DIR]...
//		Create symbolic links and make directories read-only, and then do any of the above.
//	serve [keep]
//		Take every tunnel from an inherited listener. Without keep, exit when the first one ends.
//	visit SOCKET
//		Run init in a container of the user's own, and delete this program at the end.
//
// A provider runs these verbs beside init:
//
//	relay SOCKET [SILENCE]
//		Connect stdio to init as a further tunnel, until it ends or the host is silent for SILENCE.
//	summon SOCKET SILENCE GRACE [keep]
//		Start a lingering init if there is none, and then act as relay.
//	launch SOCKET [ADDR...]
//		Tell the shell that is PID 1 to become init, and print which addresses can be reached.
//	cutoff TIME ADDR...
//		Wait until a network policy blocks the addresses.
//	order SOCKET vacate|exit
//		Tell a lingering init to kill the sandbox's processes, or to exit.
//
// These verbs run as commands in the sandbox, or as their children:
//
//	lfs GITDIR clean|smudge
//		Act as git's filter in place of git-lfs.
//	filter FILE
//		Act in place of a clean filter that only the host has.
//	connect HOST PORT
//		Connect stdio to a host, through the sandbox's proxy.
//	dial ADDRESS:PORT
//		Connect stdio to a port of the sandbox itself.
//	seed FROM TO PARTIAL [MOUNT...]
//		Copy a template's files to a place where a mount hides those of the image.
//
// Init itself uses the verb keeper, to start the shim that is the parent of each command. A shim uses the
// verb limit, to start a command under resource limits that are too tight for the shim.
package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"
)

var errUsage = errors.New("this is parallel-cc's helper program, and is not meant to be run directly")

func main() {
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	v, ok := verbs()[args[0]]
	args = args[1:]
	if !ok || len(args) < v.minArgs || len(args) > v.maxArgs {
		return errUsage
	}
	return v.run(args)
}

// verb is one of the program's subcommands. Its run function gets the arguments after the verb.
type verb struct {
	minArgs int
	maxArgs int
	run     func(args []string) error
}

func verbs() map[string]verb {
	const unlimited = math.MaxInt
	return map[string]verb{
		"init":  {1, unlimited, func(a []string) error { return runInit(a[0], a[1:]) }},
		"serve": {0, unlimited, func(a []string) error { return runServe(len(a) > 0) }},
		"visit": {1, 1, func(a []string) error { return runTemporaryInit(a[0]) }},

		"relay":  {1, 2, func(a []string) error { return runRelay(a[0], durationArg(a, 1)) }},
		"summon": {3, unlimited, func(a []string) error { return runEnsureInit(a[0], durationArg(a, 1), a[2:]) }},
		"launch": {1, unlimited, func(a []string) error { return runLaunch(a[0], a[1:]) }},
		"cutoff": {1, unlimited, func(a []string) error { return waitForNetworkPolicy(durationArg(a, 0), a[1:]) }},
		"order":  {2, 2, func(a []string) error { return runControl(a[0], a[1]) }},

		"lfs":     {2, 2, func(a []string) error { return runLFS(a[0], a[1], os.Stdin, os.Stdout) }},
		"filter":  {1, 1, func(a []string) error { return runFilter(a[0]) }},
		"connect": {2, 2, func(a []string) error { return runConnect(a[0], a[1]) }},
		"dial":    {1, 1, func(a []string) error { return runDial(a[0]) }},
		"seed":    {3, unlimited, func(a []string) error { return runSeed(a[0], a[1], a[2], a[3:]) }},

		shimVerb:  {0, 0, func([]string) error { return runShim() }},
		limitVerb: {3, unlimited, func(a []string) error { return runLimited(a[0], a[1], a[2:]) }},
	}
}

// durationArg returns the argument at index as a duration, or zero if it is missing or invalid.
func durationArg(args []string, index int) time.Duration {
	if index >= len(args) {
		return 0
	}
	duration, _ := time.ParseDuration(args[index])
	return duration
}
