//go:build linux && (amd64 || arm64)

package rootfs

import (
	"encoding/json"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/hint"
)

// hostPlatform is the only platform whose images can run here.
const hostPlatform = "linux/" + runtime.GOARCH

// platform is the system that an image is built for.
type platform struct {
	OS           string `json:"os"`
	Architecture string `json:"architecture"`
	Variant      string `json:"variant"`
}

// String leaves out the variant, and gives the architecture as runtime.GOARCH does.
func (p platform) String() string {
	switch p.Architecture {
	case "x86_64":
		return p.OS + "/amd64"
	case "aarch64":
		return p.OS + "/arm64"
	}
	return p.OS + "/" + p.Architecture
}

func wrongPlatformError(platforms ...string) error {
	message := fmt.Sprintf("it is built for %s, and this host is %s",
		excerpt(strings.Join(platforms, ", ")), hostPlatform)
	return hint.New(message, "use an image that is built for "+hostPlatform)
}

// invalidImageError reports that an image does not follow its format.
func invalidImageError(format string, args ...any) error {
	return hint.With(fmt.Errorf(format, args...),
		"check the image's name; if it is right, the image must be built again")
}

// imageConfig is the part of an image's configuration that the store uses.
type imageConfig struct {
	id digest.Digest
	platform
	Config struct {
		Env        []string
		Volumes    map[string]struct{}
		User       string
		WorkingDir string
		Labels     map[string]string
	} `json:"config"`
	RootFS struct {
		Type string `json:"type"`
		// DiffIDs holds the digest of each layer after decompression.
		DiffIDs []digest.Digest `json:"diff_ids"`
	} `json:"rootfs"`
}

// parseConfig reads the configuration of an image that has the given number of layers and can run on this host.
func parseConfig(content []byte, layers int) (imageConfig, error) {
	config := imageConfig{id: digest.FromBytes(content)}
	if err := json.Unmarshal(content, &config); err != nil {
		return imageConfig{}, invalidImageError("its configuration cannot be read: %s", excerpt(err.Error()))
	}
	switch {
	case config.RootFS.Type != "layers":
		return imageConfig{}, invalidImageError("it is not a container image")
	case config.String() != hostPlatform:
		return imageConfig{}, wrongPlatformError(config.String())
	case layers > maxLayers:
		return imageConfig{}, limitError("it has %d layers, over the limit of %d", layers, maxLayers)
	case len(config.RootFS.DiffIDs) != layers:
		return imageConfig{}, invalidImageError("its manifest lists %d layers, but its configuration lists %d",
			layers, len(config.RootFS.DiffIDs))
	}
	for _, id := range config.RootFS.DiffIDs {
		if err := checkDigest(id); err != nil {
			return imageConfig{}, err
		}
	}
	return config, nil
}

// checkDigest must pass before a digest from an image is used in a path or a URL, or to verify anything.
func checkDigest(d digest.Digest) error {
	if d.Validate() != nil {
		return invalidImageError("it lists %.80q, which is not a valid digest", string(d))
	}
	return nil
}

// record leaves out the variables and volumes that a process cannot be given. A NUL byte in one of them could
// otherwise end it early, and start another argument.
func (c imageConfig) record(size int64) imageRecord {
	record := imageRecord{Version: formatVersion, Labels: c.Config.Labels, Size: size}
	if !hasNUL(c.Config.User) {
		record.User = c.Config.User
	}
	if !hasNUL(c.Config.WorkingDir) {
		record.WorkingDir = c.Config.WorkingDir
	}
	for _, entry := range c.Config.Env {
		if strings.Index(entry, "=") > 0 && !hasNUL(entry) {
			record.Env = append(record.Env, entry)
		}
	}
	for dir := range c.Config.Volumes {
		if dir = path.Join("/", dir); dir != "/" && !hasNUL(dir) {
			record.Volumes = append(record.Volumes, dir)
		}
	}
	slices.Sort(record.Volumes)
	record.Volumes = slices.Compact(record.Volumes)
	return record
}

func hasNUL(text string) bool { return strings.ContainsRune(text, 0) }
