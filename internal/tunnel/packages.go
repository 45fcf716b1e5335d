package tunnel

// NodePreloadVariable names the environment variable that holds the path of a script for Node to load first. The guest
// adds that script to NODE_OPTIONS, because only the guest knows what the image has put there.
const NodePreloadVariable = "PARALLEL_CC_NODE_PRELOAD"

// SeedDir is the directory in a captured image that holds the files whose own paths a mount will hide.
const SeedDir = "/opt/parallel-cc/template"

// PackageSetup asks the guest to point the package managers at the cache and the home directory. It applies to every
// later command in the sandbox, also after a restart.
type PackageSetup struct {
	// Home is the sandbox's home directory, whose .cache is the cache.
	Home Raw `json:"home"`
	// Image identifies the image. It is empty unless the cache outlives the sandbox, and only then is it worth
	// copying the image's downloads there.
	Image string `json:"image,omitempty"`
	// Mounts are the mount points that the user asked for. A store on one of them stays where it is.
	Mounts []Raw `json:"mounts,omitempty"`
	// PNPMStore, if set, is a mount point to use as pnpm's store.
	PNPMStore Raw `json:"pnpmStore,omitempty"`
	// Worktree tells apart the checkouts that share a cache. It is empty for the main worktree.
	Worktree string `json:"worktree,omitempty"`
}
