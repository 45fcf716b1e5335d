//go:build linux

// Command guest is the small static program inside every sandbox.
//
//	guest init SOCKET        supervise; serve stdio as a tunnel, and end with it
//	guest init SOCKET keep   supervise, and outlive every tunnel
//	guest relay SOCKET       connect stdio to init, as a further tunnel
//
// init runs each command under a copy of this program, the keeper.
package main

import (
	"errors"
	"fmt"
	"os"
)

func main() {
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "init":
		return runInit(args[1], false)
	case len(args) == 3 && args[0] == "init" && args[2] == "keep":
		return runInit(args[1], true)
	case len(args) == 2 && args[0] == "relay":
		return runRelay(args[1])
	case len(args) == 1 && args[0] == keeperRole:
		return runKeeper()
	}
	return errors.New("usage: guest init SOCKET [keep] | guest relay SOCKET")
}
