//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// clientFlag, as the first argument, makes bench act as a network client. The broker and proxy cases run bench in
// this way inside a sandbox, where the image has no suitable client.
const clientFlag = "-client"

// clientMode selects what the client does. Each mode takes one argument and prints one number.
type clientMode string

const (
	// firstByteMode takes a request size in bytes, and prints the model API's median latency in nanoseconds.
	firstByteMode clientMode = "first-byte"
	// downloadMode takes a server's address, and prints the time of one large download in nanoseconds.
	downloadMode clientMode = "download"
	// concurrentMode takes a server's address, and prints how many simultaneous downloads succeeded.
	concurrentMode clientMode = "concurrent"
)

// sandboxClient holds the settings of a sandbox in which bench runs as a client.
type sandboxClient struct {
	rig *rig
	// flags are extra flags for sandbox-run.
	flags []string
	// apiURL is the address of the mock model API, if there is one.
	apiURL string
}

// run runs the client in a new sandbox, and returns the number that it prints.
func (c sandboxClient) run(mode clientMode, argument string) (int64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	command := c.rig.sandboxRun(slices.Concat(
		c.flags,
		[]string{"--quiet", "--mount", self + ":/bench", "--"},
		[]string{"/bench", clientFlag, string(mode), argument},
	)...)
	command.Env = append(command.Env, "ANTHROPIC_BASE_URL="+c.apiURL, "ANTHROPIC_API_KEY="+dummyAPIKey)
	var output bytes.Buffer
	command.Stdout = &output
	if err := c.rig.run(command); err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(output.String()), 10, 64)
}

// clientMain is the main function of bench inside the sandbox.
func clientMain(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: bench " + clientFlag + " MODE ARGUMENT")
	}
	result, err := measureAsClient(clientMode(args[0]), args[1])
	if err != nil {
		return err
	}
	fmt.Println(result)
	return nil
}

func measureAsClient(mode clientMode, argument string) (int64, error) {
	switch mode {
	case firstByteMode:
		size, err := strconv.Atoi(argument)
		if err != nil {
			return 0, err
		}
		latency, err := medianTimeToFirstByte(os.Getenv("ANTHROPIC_BASE_URL"), os.Getenv("ANTHROPIC_API_KEY"), size)
		return int64(latency), err
	case downloadMode:
		elapsed, err := timeLargeDownload(argument)
		return int64(elapsed), err
	case concurrentMode:
		return countConcurrentDownloads(argument), nil
	case lookupMode:
		latency, err := medianLookupTime(argument)
		return int64(latency), err
	default:
		return 0, fmt.Errorf("there is no client mode %q", mode)
	}
}
