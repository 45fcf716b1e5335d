//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// setUpNPMPrefix makes `npm install -g` and `corepack enable` write below the home directory.
func (s *packageSetup) setUpNPMPrefix() {
	// nvm refuses to work while npm has a prefix.
	if s.getenv("NVM_DIR") == "" {
		s.set("npm_config_prefix", s.localDir())
	}
	node := s.findProgram("node")
	if node == "" {
		return
	}
	nodePrefix := filepath.Dir(filepath.Dir(node))
	prefix := cmp.Or(s.imageDir("npm_config_prefix", ""), nodePrefix)
	// npm looks for its global settings below the prefix.
	if settings := prefix + "/etc/npmrc"; s.getenv("npm_config_globalconfig") == "" && versionOfFiles(settings) != "" {
		s.set("npm_config_globalconfig", settings)
	}
	if prefix != s.localDir() {
		s.linkGlobalPackages(prefix)
	}
	if prefix != nodePrefix {
		s.linkGlobalPackage(nodePrefix, "corepack")
	}
}

// linkGlobalPackages shows the image's global packages below the new prefix, where npx and `npm root -g` look.
func (s *packageSetup) linkGlobalPackages(prefix string) {
	for _, name := range listNodePackages(prefix + "/lib/node_modules") {
		// npm finds itself without a link.
		if name != "npm" {
			s.linkGlobalPackage(prefix, name)
		}
	}
}

// listNodePackages returns the names of the packages in a node_modules directory, with their scopes.
func listNodePackages(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "@") {
			names = append(names, entry.Name())
			continue
		}
		scoped, _ := os.ReadDir(filepath.Join(dir, entry.Name()))
		for _, member := range scoped {
			names = append(names, entry.Name()+"/"+member.Name())
		}
	}
	return names
}

// linkGlobalPackage links a package and its programs as npm would, so that npm can replace the links with a newer
// version. Corepack needs its link too, because it installs its shims beside the first corepack on PATH.
func (s *packageSetup) linkGlobalPackage(prefix, name string) {
	dir := prefix + "/lib/node_modules/" + name
	programs, ok := readNodePrograms(dir)
	if !ok || !s.createLink(".local/lib/node_modules/"+name, dir) {
		return
	}
	for _, program := range slices.Sorted(maps.Keys(programs)) {
		// A link must not take the place of another program of that name, or add one that the image has not enabled.
		script, err := filepath.EvalSymlinks(filepath.Join(dir, programs[program]))
		if err == nil && s.findProgram(program) == script {
			s.createLink(".local/bin/"+program, path.Join("../lib/node_modules", name, programs[program]))
		}
	}
}

// readNodePrograms returns the scripts of a package by the names of its programs, and whether dir is a package.
func readNodePrograms(dir string) (map[string]string, bool) {
	content, err := os.ReadFile(dir + "/package.json")
	if err != nil {
		return nil, false
	}
	var manifest struct {
		Bin json.RawMessage `json:"bin"`
	}
	if json.Unmarshal(content, &manifest) != nil {
		return nil, false
	}
	var script string
	if json.Unmarshal(manifest.Bin, &script) == nil {
		return map[string]string{filepath.Base(dir): script}, true
	}
	var programs map[string]string
	_ = json.Unmarshal(manifest.Bin, &programs) // A package need not have programs.
	maps.DeleteFunc(programs, func(name, _ string) bool { return strings.Contains(name, "/") })
	return programs, true
}

// setUpPNPM names pnpm's store. Left alone, pnpm would put it in the checkout, which is a file system of its own.
func (s *packageSetup) setUpPNPM() {
	store := packageStore{
		variable: "pnpm_config_store_dir",
		name:     "pnpm-store",
		imageDir: cmp.Or(s.imageDir("npm_config_store_dir", ""), s.imageDir("PNPM_HOME", "store")),
		cacheDir: s.mountedPNPMStore(),
	}
	storeDir := s.placeStore(store)
	// pnpm keeps the versions of itself that projects ask for in PNPM_HOME.
	s.set("PNPM_HOME", s.cache+"/pnpm-home")
	s.unset("npm_config_store_dir", "pnpm_config_store_dir")
	if s.getenv("XDG_CONFIG_HOME") != "" {
		s.set("npm_config_store_dir", storeDir)
		s.set("pnpm_config_store_dir", storeDir)
		return
	}
	// Files are better than variables, which would override a project's own setting, and which npm warns about.
	// The first is for pnpm 10, and the second for later versions.
	globalDir := s.localDir() + "/share/pnpm/global"
	s.createSettings(".config/pnpm/rc", "store-dir="+strconv.Quote(storeDir)+"\n"+
		"global-dir="+globalDir+"\nglobal-bin-dir="+s.binDir()+"\n")
	s.createSettings(".config/pnpm/config.yaml", "storeDir: "+strconv.Quote(storeDir)+"\n"+
		"globalDir: "+globalDir+"\nglobalBinDir: "+s.binDir()+"\n")
}

// mountedPNPMStore returns the mount point for pnpm's store, or "" if there is none that the user can write.
func (s *packageSetup) mountedPNPMStore() string {
	dir := string(s.request.PNPMStore)
	if dir == "" || unix.Access(dir, unix.W_OK) != nil {
		return ""
	}
	return dir
}
