package pkgconfig

import (
	"cmp"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hostenv"
)

// PNPMStore returns the directory that pnpm on the host uses as the store for a checkout, or would use. It returns ""
// if nothing suggests that pnpm is used, or if a sandbox cannot have that path. The checkout's own files have no say in
// the path, because it becomes a mount point.
func PNPMStore(env hostenv.Env, checkout string) string {
	h := host{env: env, checkout: checkout}
	if runtime.GOOS == "windows" || !filepath.IsAbs(h.home()) {
		return ""
	}
	store := cmp.Or(h.chosenPNPMStore(), h.defaultPNPMStore())
	_, isInCheckout := fsutil.Within(checkout, store)
	_, holdsCheckout := fsutil.Within(store, checkout)
	switch {
	case !filepath.IsAbs(store) || isInCheckout || holdsCheckout || strings.ContainsAny(store, ",\n"):
		return ""
	case fsutil.IsDir(store):
		return store
	case !mayUsePNPM(checkout) || h.isReadOnlyInNative(store):
		return ""
	}
	return store
}

// mayUsePNPM reports whether the top of a checkout is a project of pnpm's, or has yet to choose its package manager.
func mayUsePNPM(checkout string) bool {
	has := func(name string) bool { return fsutil.Exists(filepath.Join(checkout, name)) }
	if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") {
		return true
	}
	otherLocks := []string{"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "bun.lock", "bun.lockb"}
	return has("package.json") && !slices.ContainsFunc(otherLocks, has)
}

// isReadOnlyInNative reports whether a missing store lies in a system directory, or directly in a directory on PATH. A
// native sandbox sees those read-only, so no mount point can be created in them.
func (h host) isReadOnlyInNative(store string) bool {
	if fsutil.BelowAny([]string{"/usr", "/opt", "/etc"}, store) {
		return true
	}
	dir := filepath.Dir(store)
	return fsutil.IsDir(dir) && slices.Contains(filepath.SplitList(h.env.Get("PATH")), dir)
}

// chosenPNPMStore returns the store that the user has named in a variable or a file, or "".
func (h host) chosenPNPMStore() string {
	configDir := filepath.Join(h.xdgConfigDir(), "pnpm")
	if runtime.GOOS == "darwin" && h.env.Get("XDG_CONFIG_HOME") == "" {
		configDir = filepath.Join(h.home(), "Library", "Preferences", "pnpm")
	}
	store := h.expand(cmp.Or(
		h.npmVariable("pnpm_config_store_dir"),
		h.npmVariable("npm_config_store_dir"),
		parseLines(h.readOwn(filepath.Join(configDir, "config.yaml")), ":").get("storeDir"),
		parseLines(h.readOwn(h.npmrcFile()), "=").get("store-dir"),
		parseLines(h.readOwn(filepath.Join(configDir, "rc")), "=").get("store-dir"),
	))
	if store == "" {
		return ""
	}
	if inHome, ok := strings.CutPrefix(store, "~/"); ok {
		return h.linkableStore(h.home(), inHome)
	}
	// pnpm adds the version of the store's layout, unless the setting already ends in it.
	return regexp.MustCompile(`/v\d+$`).ReplaceAllString(filepath.Clean(store), "")
}

func (h host) defaultPNPMStore() string {
	dataDir := filepath.Join(h.home(), ".local", "share")
	if runtime.GOOS == "darwin" {
		dataDir = filepath.Join(h.home(), "Library")
	}
	dataDir = cmp.Or(h.env.Get("XDG_DATA_HOME"), dataDir)
	return h.linkableStore(cmp.Or(h.env.Get("PNPM_HOME"), filepath.Join(dataDir, "pnpm")), "store")
}

// linkableStore returns the store below base, unless base is on another file system than the checkout. pnpm then keeps
// a store in the highest directory of the checkout's file system that it can write.
func (h host) linkableStore(base, name string) string {
	preferred := filepath.Join(base, name)
	existing := base
	for !fsutil.Exists(existing) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
	}
	if fsutil.SameFileSystem(existing, h.checkout) {
		return preferred
	}
	store := preferred
	for dir := h.checkout; dir != filepath.Dir(dir) && fsutil.SameFileSystem(filepath.Dir(dir), h.checkout); {
		dir = filepath.Dir(dir)
		if fsutil.CanWrite(dir) {
			store = filepath.Join(dir, ".pnpm-store")
		}
	}
	return store
}
