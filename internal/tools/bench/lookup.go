//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

// lookupMode takes a name, in which each lookup replaces # by its number. It prints the median time of a lookup in
// nanoseconds.
const lookupMode clientMode = "lookup"

// allowedDomain has the names that the lookup case allows. Nothing connects to them, so the host never looks them up.
const allowedDomain = ".allowed.test"

// measureLookup finds how long the resolver takes to answer. The first lookup of a name also opens its listeners.
func measureLookup(r *rig) ([]row, error) {
	const targetMilliseconds = 5
	client := sandboxClient{rig: r, flags: []string{"--allow-host", "*" + allowedDomain}}
	var rows []row
	for _, lookup := range []struct{ title, name string }{
		{"first lookup of an allowed name", "host#" + allowedDomain},
		{"repeated lookup", "host" + allowedDomain},
		{"lookup of a blocked name", "host#.blocked.test"},
	} {
		nanoseconds, err := client.run(lookupMode, lookup.name)
		if err != nil {
			return nil, err
		}
		figure := fractionalMilliseconds(time.Duration(nanoseconds))
		rows = append(rows, row{name: lookup.title, figure: figure, unit: " ms", atMost: targetMilliseconds})
	}
	return rows, nil
}

// medianLookupTime runs in the sandbox. Like most programs, it asks for both IPv4 and IPv6 addresses.
func medianLookupTime(pattern string) (time.Duration, error) {
	const lookups = 100
	var times []time.Duration
	for i := range lookups {
		name := strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
		started := time.Now()
		_, err := net.DefaultResolver.LookupNetIP(context.Background(), "ip", name)
		times = append(times, time.Since(started))

		dnsErr, isDNSError := errors.AsType[*net.DNSError](err)
		wasBlocked := isDNSError && dnsErr.IsNotFound
		if err != nil && !wasBlocked {
			return 0, err
		}
		if wasBlocked == strings.HasSuffix(name, allowedDomain) {
			return 0, fmt.Errorf("the resolver gave the wrong answer for %s", name)
		}
	}
	return median(times), nil
}
