//go:build linux

package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// packageStore is a directory in which a package manager keeps its downloads.
type packageStore struct {
	// variable tells the tool where the store is.
	variable string
	// name is the store's directory in the cache.
	name string
	// cacheDir, if set, is the store's place instead.
	cacheDir string
	// imageDir is where the image has the store if it does not set the variable. It may be empty.
	imageDir string
	// homeDir is the store's default place below the home directory. It is set for the stores that earlier releases
	// left there, where a captured template may have filled them.
	homeDir string
	// downloads are the paths in the store that an offline install needs. None means the whole store.
	downloads []string
	// settings are the paths in the store that configure the tool.
	settings []string
}

// stores returns the stores of the tools that do not use ~/.cache by themselves, and that one variable moves.
func (s *packageSetup) stores() []packageStore {
	goPath, _, _ := strings.Cut(cmp.Or(s.getenv("GOPATH"), "/go"), ":")
	return []packageStore{
		{variable: "npm_config_cache", name: "npm", downloads: []string{"_cacache"}},
		{variable: "YARN_GLOBAL_FOLDER", name: "yarn-berry", homeDir: ".yarn/berry"},
		{variable: "BUN_INSTALL_CACHE_DIR", name: "bun", imageDir: s.imageDir("BUN_INSTALL", "install/cache")},
		{variable: "UV_PYTHON_INSTALL_DIR", name: "uv-python", homeDir: ".local/share/uv/python"},
		{variable: "GOMODCACHE", name: "go-mod", imageDir: goPath + "/pkg/mod", downloads: []string{"cache/download"}},
		{
			variable:  "CARGO_HOME",
			name:      "cargo",
			downloads: []string{"registry/index", "registry/cache", "git/db"},
			settings:  []string{"config", "config.toml"},
		},
		{
			variable:  "GRADLE_USER_HOME",
			name:      "gradle",
			imageDir:  "/home/gradle/.gradle",
			downloads: []string{"caches/modules-2", "wrapper", "jdks"},
			settings:  []string{"gradle.properties", "init.gradle", "init.gradle.kts", "init.d"},
		},
		{variable: "MAVEN_USER_HOME", name: "maven", homeDir: ".m2", downloads: []string{"wrapper"}},
		{variable: "COMPOSER_CACHE_DIR", name: "composer", imageDir: s.imageDir("COMPOSER_HOME", "cache")},
		{variable: "NUGET_PACKAGES", name: "nuget", homeDir: ".nuget/packages"},
		{variable: "PUB_CACHE", name: "pub", homeDir: ".pub-cache"},
	}
}

func (s *packageSetup) setUpStore(store packageStore) {
	s.set(store.variable, s.placeStore(store))
}

// setUpXDGCache moves the stores that are in ~/.cache unless the image says otherwise. A variable is set only if the
// image has moved the store, because it would also override a project's own setting.
func (s *packageSetup) setUpXDGCache() {
	for _, store := range []packageStore{
		{variable: "YARN_CACHE_FOLDER", name: "yarn"},
		{variable: "COREPACK_HOME", name: "node/corepack"},
		{variable: "DENO_DIR", name: "deno"},
		{variable: "PIP_CACHE_DIR", name: "pip"},
		{variable: "UV_CACHE_DIR", name: "uv"},
		{variable: "POETRY_CACHE_DIR", name: "pypoetry"},
		{variable: "GOCACHE", name: "go-build"},
	} {
		store.imageDir = s.imageDir("XDG_CACHE_HOME", store.name)
		if store.imageDir != "" || s.getenv(store.variable) != "" {
			s.setUpStore(store)
		}
	}
	// Other programs may need what the image has in that directory, such as a browser or a model. Without the
	// variable, Yarn 1 would not use root's home directory.
	if dir := s.imageDir("XDG_CACHE_HOME", ""); dir == "" || (!hasEntries(dir) && !s.isMountedStore(dir)) {
		s.set("XDG_CACHE_HOME", s.cache)
	}
}

// placeStore returns the directory that a tool must use as its store. That is in the cache, unless the tool would lose
// something by it: with no network, the image's downloads cannot be had again.
func (s *packageSetup) placeStore(store packageStore) string {
	inCache := cmp.Or(store.cacheDir, filepath.Join(s.cache, store.name))
	inImage := cmp.Or(s.imageDir(store.variable, ""), store.imageDir)
	switch {
	case s.isInHome(store):
		return filepath.Join(s.home, store.homeDir)
	case !filepath.IsAbs(inImage) || isAtOrBelow(inImage, s.cache):
		return inCache
	case s.isMountedStore(inImage):
		return inImage
	case !hasEntries(inImage):
		return inCache
	}
	contents := store.contents(inImage)
	if len(contents) == 0 {
		return inCache
	}
	// An image's settings get a store of their own, so that they never apply to another image.
	var settings []string
	for _, name := range store.settings {
		settings = append(settings, filepath.Join(inImage, name))
	}
	if version := versionOfFiles(settings...); version != "" {
		inCache += "-" + version
	}
	if s.request.Image == "" {
		return inImage
	}
	imported := storeImport{from: inImage, to: inCache, names: contents}
	if !imported.runOnce(filepath.Join(s.cache, ".imported", shortHash(s.request.Image+inImage+inCache))) {
		return inImage
	}
	return inCache
}

// isInHome reports whether a store is in its default place already, or will be once a template's files are copied.
func (s *packageSetup) isInHome(store packageStore) bool {
	if store.homeDir == "" {
		return false
	}
	downloads := store.homeDir
	if len(store.downloads) > 0 {
		downloads = filepath.Join(store.homeDir, store.downloads[0])
	}
	isFilled := func(home string) bool { return hasEntries(filepath.Join(home, downloads)) }
	return s.isMountedStore(filepath.Join(s.home, downloads)) || isFilled(s.home) ||
		slices.ContainsFunc(s.capturedHomes, isFilled)
}

// contents returns those of the store's downloads and settings that exist in dir.
func (store packageStore) contents(dir string) []string {
	if store.downloads == nil {
		return []string{"."}
	}
	isMissing := func(name string) bool { return versionOfFiles(filepath.Join(dir, name)) == "" }
	return slices.DeleteFunc(slices.Concat(store.downloads, store.settings), isMissing)
}
