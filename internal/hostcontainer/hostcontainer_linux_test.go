package hostcontainer

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestFind(t *testing.T) {
	t.Parallel()
	id := strings.Repeat("0a", 32)
	for _, c := range []struct{ marker, hostname, want string }{
		{".dockerenv", "/var/lib/docker/containers/" + id + "/hostname", id},
		{"run/.containerenv", "/containers/overlay-containers/" + id + "/userdata/hostname", id},
		{".dockerenv", "/hostname", ""},
		{"unrelated", "/var/lib/docker/containers/" + id + "/hostname", ""},
	} {
		root := TempDir(t)
		Write(t, root+"/"+c.marker, "")
		Write(t, root+"/proc/self/mountinfo", "1 0 0:1 / / rw - overlay overlay rw\n"+
			"2 1 8:1 "+c.hostname+" /etc/hostname rw - ext4 /dev/sda rw\n"+
			`3 1 8:1 /work /my\040builds rw - ext4 /dev/sda rw`+"\n")
		container, found := Find(root)
		Equal(t, "the id for "+c.hostname, container.ID, c.want)
		Equal(t, "found", found, c.want != "")
		if found {
			Equal(t, "a mount point", container.MountPointOf("/my builds/app"), "/my builds")
			Equal(t, "the root", container.MountPointOf("/root/.parallel-cc"), "/")
		}
	}
}
