//go:build linux

// Command guest is the small static program inside every sandbox.
//
//	guest init SOCKET            supervise; serve stdio as a tunnel, and end with it
//	guest init SOCKET via PATH   the same, over the host's socket PATH if it answers
//	guest init SOCKET keep       supervise, and outlive every tunnel
//	guest init SOCKET linger GRACE [keep]
//	                             the same as either, but keep the files for a while after the end
//	guest serve [keep]           init whose tunnels all come from the listener that it inherits
//	guest summon SOCKET SILENCE GRACE [keep]
//	                             relay, which first starts a lingering init if there is none
//	guest launch SOCKET [ADDR...] wake the shell that is to become init; print what can be reached
//	guest cutoff TIME ADDR...     wait until a network policy has taken addresses away
//	guest order SOCKET vacate|exit
//	                             end the processes of a lingering init, or init itself
//	guest visit SOCKET           init in a container that is not ours; it deletes itself at its end
//	guest relay SOCKET [SILENCE] connect stdio to init, as a further tunnel, until it ends or falls silent
//	guest lfs STORE clean|smudge stand in for git-lfs as git's filter
//	guest filter FILE            stand in for a clean filter that only the host has
//	guest connect HOST PORT      connect stdio to a host, through the sandbox's proxy
//	guest dial ADDRESS:PORT      connect stdio to a port of the sandbox itself
//	guest seed FROM TO PARTIAL [MOUNT...]
//	                             copy a template's files to where a mount hides them
//
// init runs each command under a copy of this program, the keeper.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

func main() {
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	role := ""
	if len(args) > 0 {
		role, args = args[0], args[1:]
	}
	is := func(name string, count int) bool { return role == name && len(args) == count }
	switch {
	case role == "init" && len(args) > 0:
		return dispatchInit(args[0], args[1:])
	case is("visit", 1):
		defer os.Remove(os.Args[0])
		return dispatchInit(args[0], nil)
	case role == "serve":
		return runServe(len(args) > 0)
	case role == "summon" && len(args) >= 3:
		silence, _ := time.ParseDuration(args[1])
		return runSummon(args[0], silence, args[2:])
	case is("relay", 1):
		return runRelay(args[0], 0)
	case is("relay", 2):
		silence, _ := time.ParseDuration(args[1])
		return runRelay(args[0], silence)
	case role == "launch" && len(args) > 0:
		return runLaunch(args[0], args[1:])
	case role == "cutoff" && len(args) > 0:
		return runCutoff(args[0], args[1:])
	case is("order", 2):
		return runOrder(args[0], args[1])
	case is(keeperRole, 0):
		return runKeeper()
	}
	return dispatchTool(role, args)
}

// dispatchTool has the roles that a command runs.
func dispatchTool(role string, args []string) error {
	is := func(name string, count int) bool { return role == name && len(args) == count }
	switch {
	case is("lfs", 2):
		return runLFS(args[0], args[1])
	case is("filter", 1):
		return runFilter(args[0])
	case is("connect", 2):
		return runConnect(args[0], args[1])
	case is("dial", 1):
		return runDial(args[0])
	case role == "seed" && len(args) >= 3:
		return runSeed(args[0], args[1], args[2], args[3:])
	}
	return errUsage
}

var errUsage = errors.New("this program is parallel-cc's own; its roles are listed in its source")

func dispatchInit(socket string, args []string) error {
	switch {
	case len(args) == 0:
		return runInit(socket, func() io.ReadWriteCloser { return newStdio() }, nil)
	case len(args) == 2 && args[0] == "via":
		return runInit(socket, func() io.ReadWriteCloser { return dialOrStdio(args[1]) }, nil)
	case len(args) == 1 && args[0] == "keep":
		return runInit(socket, nil, nil)
	case len(args) >= 2 && args[0] == "linger":
		if grace, err := time.ParseDuration(args[1]); err == nil {
			return runInit(socket, nil, newLingering(grace, len(args) > 2))
		}
	}
	return errUsage
}
