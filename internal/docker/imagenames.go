package docker

import (
	"encoding/json"
	"os"

	"parallel-cc/internal/fsutil"
)

// With the containerd image store, describing an image takes the engine half as long as creating a container, and
// describing a container takes no time. So Create assumes that a name still refers to the image that it did last time,
// and then checks which image the new container has. What an image with a given id contains never changes.

// rememberedImageVersion is the version of the stored form of rememberedImage. A file with another version is ignored.
const rememberedImageVersion = 1

// rememberedImage is the part of an imageInfo that a containerPlan needs. It is cached as JSON.
type rememberedImage struct {
	Version  int
	ID       string
	Arch     string
	SetsUser bool
	Volumes  []string
}

// recall returns the image that a name referred to when it was last used, and reports whether that is known.
func (s *imageService) recall(name string) (imageInfo, bool) {
	content, err := os.ReadFile(s.cache.imageName(s.api.endpoint.address, name))
	if err != nil {
		return imageInfo{}, false
	}
	var stored rememberedImage
	if err := json.Unmarshal(content, &stored); err != nil || stored.Version != rememberedImageVersion {
		return imageInfo{}, false
	}
	return imageInfo{id: stored.ID, arch: stored.Arch, setsUser: stored.SetsUser, volumes: stored.Volumes}, true
}

// remember stores the image that a name refers to. If that fails, the next Create only takes longer.
func (s *imageService) remember(name string, info imageInfo) {
	content, err := json.Marshal(rememberedImage{
		Version:  rememberedImageVersion,
		ID:       info.id,
		Arch:     info.arch,
		SetsUser: info.setsUser,
		Volumes:  info.volumes,
	})
	if err == nil {
		_ = fsutil.WriteVolatile(s.cache.imageName(s.api.endpoint.address, name), content, 0o600)
	}
}

// forget keeps the next Create from assuming anything about a name.
func (s *imageService) forget(name string) {
	_ = os.Remove(s.cache.imageName(s.api.endpoint.address, name)) // Another run may have removed it.
}
