package inherit

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/tunnel"
)

const (
	localZoneFile = "/etc/localtime"
	// maxZoneSize bounds the file of a time zone. The largest real one has about 4 KiB.
	maxZoneSize = 64 << 10
)

// hostZone returns the zone that TZ names, or else the one in localFile. It returns nil if the latter is UTC.
func hostZone(env hostenv.Env, localFile string) *tunnel.TimeZone {
	value, isSet := env.Lookup("TZ")
	if !isSet {
		return systemZone(localFile)
	}
	value = strings.TrimPrefix(value, ":")
	if filepath.IsAbs(value) {
		return zoneInFile(value)
	}
	if zone := NamedZone(env, value); zone != nil {
		return zone
	}
	// The value is a rule, such as CET-1CEST, or the name of a zone that only the image may have.
	return &tunnel.TimeZone{Name: cmp.Or(value, "UTC0")}
}

func systemZone(localFile string) *tunnel.TimeZone {
	zone := zoneInFile(localFile)
	if zone == nil {
		// Windows has no such file, and its own names for zones.
		if _, offset := time.Now().Zone(); offset != 0 {
			return &tunnel.TimeZone{Name: FixedZone(time.Now())}
		}
		return nil
	}
	if zone.Name == "" {
		zone.Name = recordedZoneName(localFile, zone.Data)
	}
	if slices.Contains([]string{"UTC", "Etc/UTC"}, zone.Name) {
		return nil
	}
	return zone
}

// recordedZoneName returns the name of a zone file that is a copy, which Debian records beside it. The record may be
// out of date, so it counts only if it names the same data.
func recordedZoneName(localFile string, data []byte) string {
	record, _ := os.ReadFile(filepath.Join(filepath.Dir(localFile), "timezone"))
	zone := NamedZone(hostenv.Env{}, strings.TrimSpace(string(record)))
	if zone == nil || !slices.Equal(zone.Data, data) {
		return ""
	}
	return zone.Name
}

// NamedZone returns the zone with a name such as Europe/Berlin, or nil if the host has no such zone.
func NamedZone(env hostenv.Env, name string) *tunnel.TimeZone {
	if !filepath.IsLocal(name) {
		return nil
	}
	for _, dir := range []string{env.Get("TZDIR"), "/usr/share/zoneinfo", "/etc/zoneinfo"} {
		if dir == "" {
			continue
		}
		if data := readZone(filepath.Join(dir, name)); data != nil {
			return &tunnel.TimeZone{Name: name, Data: data}
		}
	}
	return nil
}

// zoneInFile returns nil if the file holds no time zone. The zone has a name if the file is, or links to, one in a
// directory named zoneinfo.
func zoneInFile(file string) *tunnel.TimeZone {
	data := readZone(file)
	if data == nil {
		return nil
	}
	// The link's own text comes first, because a zone's file may be a link to that of another city with the same rules.
	target, _ := os.Readlink(file)
	name := cmp.Or(zoneNameInPath(file), zoneNameInPath(target))
	if name == "" {
		resolved, _ := fsutil.Resolve(file)
		name = zoneNameInPath(resolved)
	}
	return &tunnel.TimeZone{Name: name, Data: data}
}

func zoneNameInPath(path string) string {
	_, name, _ := strings.Cut(path, "/zoneinfo/")
	return strings.TrimPrefix(name, "posix/")
}

// readZone returns nil unless the file holds a time zone, so that TZ cannot send any other file to a sandbox.
func readZone(path string) []byte {
	if !fsutil.IsRegular(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxZoneSize))
	if err != nil {
		return nil
	}
	if _, err := time.LoadLocationFromTZData("", data); err != nil {
		return nil
	}
	return data
}

// FixedZone returns a value for TZ that gives the offset which now has, and needs no data in the sandbox.
func FixedZone(now time.Time) string {
	// TZ counts the hours west of Greenwich, so its sign is the opposite of the usual one.
	_, east := now.Zone()
	west := now.In(time.FixedZone("", -east))
	return fmt.Sprintf("<%s>%s", now.Format("-0700"), west.Format("-07:00"))
}
