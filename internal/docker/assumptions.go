package docker

import (
	"encoding/json"
	"os"

	"parallel-cc/internal/fsutil"
)

// Describing itself and describing an image each take the engine half as long as creating a container, and the answers
// rarely change. So Create assumes that they are the same as last time, and checks that before it returns. The
// container has not been started by then, so one that rests on a wrong assumption is just removed.

// assumptionsVersion is the version of the stored form of assumptions. A file with another version is ignored.
const assumptionsVersion = 1

// assumptions holds what the engine said when a sandbox was last created from an image's name. It is cached as JSON.
type assumptions struct {
	Version int
	Engine  engineInfo
	// The remaining fields are the part of an imageInfo that a containerPlan needs. They follow from ImageID.
	ImageID  string
	Arch     string
	SetsUser bool
	Volumes  []string
}

func newAssumptions(info engineInfo, image imageInfo) assumptions {
	return assumptions{
		Version:  assumptionsVersion,
		Engine:   info,
		ImageID:  image.id,
		Arch:     image.arch,
		SetsUser: image.setsUser,
		Volumes:  image.volumes,
	}
}

func (a assumptions) image() imageInfo {
	return imageInfo{id: a.ImageID, arch: a.Arch, setsUser: a.SetsUser, volumes: a.Volumes}
}

// readAssumptions reports whether file holds any.
func readAssumptions(file string) (assumptions, bool) {
	content, err := os.ReadFile(file)
	if err != nil {
		return assumptions{}, false
	}
	var stored assumptions
	if err := json.Unmarshal(content, &stored); err != nil {
		return assumptions{}, false
	}
	return stored, stored.Version == assumptionsVersion
}

// write stores the assumptions. If that fails, the next Create only takes longer.
func (a assumptions) write(file string) {
	if content, err := json.Marshal(a); err == nil {
		_ = fsutil.WriteVolatile(file, content, 0o600)
	}
}
