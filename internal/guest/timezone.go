//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"parallel-cc/internal/tunnel"
)

const imageZoneDir = "/usr/share/zoneinfo"

// setTimeZone gives a command a time zone, which may be nil, and makes sure that glibc finds the data for TZ.
func setTimeZone(env *variables, zone *tunnel.TimeZone, root imageRoot) {
	if zone != nil {
		isKnownByName := installZone(*zone, root)
		switch {
		case zone.KeepVariable:
		case isKnownByName:
			env.set("TZ", zone.Name)
		default:
			env.set("TZ", describeZoneWithoutName(*zone, root))
		}
	}
	name := env.get("TZ")
	if filepath.IsLocal(name) && !root.has(imageZoneDir, name) && root.has(tunnel.ZoneDir, name) {
		env.setDefault("TZDIR", tunnel.ZoneDir)
	}
}

// installZone stores a zone that the image lacks, and reports whether the zone's name now works as TZ. A name is the
// only value that Node and Java understand fully, since they have their own data.
func installZone(zone tunnel.TimeZone, root imageRoot) bool {
	switch {
	case len(zone.Data) == 0:
		return true
	case !filepath.IsLocal(zone.Name):
		return false
	case root.has(imageZoneDir, zone.Name):
		return true
	case zone.FallbackDir == "" || !root.has(tunnel.ZoneDir):
		return false
	}
	return writeZone(root.path(tunnel.ZoneDir, zone.Name), zone.Data) == nil
}

// describeZoneWithoutName returns a TZ that names a file with the zone's data, or else gives the zone's current rule.
func describeZoneWithoutName(zone tunnel.TimeZone, root imageRoot) string {
	file := filepath.Join(string(zone.FallbackDir), tunnel.FallbackZoneFile)
	if zone.FallbackDir != "" && writeZone(root.path(file), zone.Data) == nil {
		return ":" + file
	}
	// The last line of a TZif file is the rule for future dates, in the syntax of TZ.
	text := bytes.TrimSuffix(zone.Data, []byte("\n"))
	start := bytes.LastIndexByte(text, '\n')
	rule := text[start+1:]
	if start < 0 || bytes.IndexByte(rule, 0) >= 0 {
		return zone.Name
	}
	return cmp.Or(string(rule), zone.Name)
}

// writeZone replaces a file in one step, because another command may be reading it.
func writeZone(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".zone")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, writeErr := temporary.Write(data)
	if err := errors.Join(writeErr, temporary.Chmod(0o644), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
