//go:build unix

package inherit

import (
	"fmt"
	"os"
	"testing"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hostenv"
	. "parallel-cc/internal/test/testrig"
)

func TestHostZone(t *testing.T) {
	t.Parallel()
	const oslo = "/usr/share/zoneinfo/Europe/Oslo"
	Require(t, fsutil.Exists(oslo), "tzdata")
	dir := t.TempDir()
	Must(t, os.Symlink(oslo, dir+"/link"))
	Must(t, os.Symlink("/usr/share/zoneinfo/Etc/UTC", dir+"/utc"))
	Write(t, dir+"/secret", "not a time zone")
	for subdirectory, recorded := range map[string]string{"current": "Europe/Oslo\n", "stale": "Asia/Tokyo\n"} {
		Write(t, dir+"/"+subdirectory+"/localtime", Read(t, oslo))
		Write(t, dir+"/"+subdirectory+"/timezone", recorded)
	}
	for _, test := range []struct{ variable, localFile, want string }{
		{"", "link", `"Europe/Oslo" with data`},
		{"", "utc", "none"},
		{"", "current/localtime", `"Europe/Oslo" with data`},
		{"", "stale/localtime", `"" with data`},
		{"TZ=:Asia/Tokyo", "link", `"Asia/Tokyo" with data`},
		{"TZ=:" + dir + "/link", "utc", `"Europe/Oslo" with data`},
		{"TZ=XYZ-3", "link", `"XYZ-3"`},
		{"TZ=", "link", `"UTC0"`},
		{"TZ=" + dir + "/secret", "link", "none"},
		{"TZ=../zoneinfo/Asia/Tokyo", "link", `"../zoneinfo/Asia/Tokyo"`},
	} {
		got := "none"
		zone := hostZone(hostenv.New([]string{test.variable}), dir+"/"+test.localFile)
		if zone != nil {
			got = fmt.Sprintf("%q", zone.Name)
		}
		if zone != nil && len(zone.Data) > 0 {
			got += " with data"
		}
		Equal(t, test.variable+" and "+test.localFile, got, test.want)
	}
}

func TestFixedZone(t *testing.T) {
	t.Parallel()
	for minutes, want := range map[int]string{330: "<+0530>-05:30", -480: "<-0800>+08:00", 0: "<+0000>+00:00"} {
		Equal(t, want, FixedZone(time.Now().In(time.FixedZone("", minutes*60))), want)
	}
}
