package egress

import (
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// publicNPMHost is npm's own registry. In a lock file, npm takes it to mean whichever registry is configured.
const publicNPMHost = "registry.npmjs.org"

// NPMLockSources says where the packages in a checkout's npm lock files come from.
type NPMLockSources struct {
	// public is npm's own registry, and brokered is the registry behind the broker.
	// other is anything else, such as a git repository or a local tarball.
	public, brokered, other bool
}

// ReadNPMLockSources reads the lock files in the top levels of a checkout. It skips what it cannot read.
func ReadNPMLockSources(checkout string, registry *url.URL) NPMLockSources {
	const maxDepth = 3
	var sources NPMLockSources
	if registry.Hostname() == publicNPMHost {
		return sources // The two registries are the same, so the lock files make no difference.
	}
	_ = fs.WalkDir(os.DirFS(checkout), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir() && (isNPMToolDir(entry.Name()) || strings.Count(name, "/") >= maxDepth):
			return fs.SkipDir
		case entry.Type().IsRegular() && isNPMLockFile(entry.Name()):
			sources.addFile(filepath.Join(checkout, name), registry)
		}
		return nil
	})
	return sources
}

func isNPMToolDir(name string) bool { return name == "node_modules" || strings.HasPrefix(name, ".") }

func isNPMLockFile(name string) bool {
	return name == "package-lock.json" || name == "npm-shrinkwrap.json"
}

func (s *NPMLockSources) addFile(path string, registry *url.URL) {
	const maxSize = 64 << 20
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxSize))
	// Every version of the format has this member. A link to a workspace has no scheme, and is not downloaded.
	resolved := regexp.MustCompile(`"resolved":\s*"([a-z+]+:[^"]*)"`)
	for _, match := range resolved.FindAllSubmatch(content, -1) {
		s.addURL(string(match[1]), registry)
	}
}

func (s *NPMLockSources) addURL(text string, registry *url.URL) {
	address, err := url.Parse(text)
	switch {
	case err != nil || !strings.HasPrefix(address.Scheme, "http"):
		s.other = true
	case address.Host == publicNPMHost:
		s.public = true
	case address.Host == registry.Host:
		s.brokered = true
	default:
		s.other = true
	}
}

// replacedHostWithPreload returns npm's setting replace-registry-host, which says whose tarballs npm downloads from the
// default registry. With npmPreloadScript, the only question is whether those of npm's own registry are among them.
func (n *NPM) replacedHostWithPreload(reachesPublic bool) string {
	if reachesPublic && n.hasOtherSources() {
		return "never"
	}
	return publicNPMHost
}

// replacedHost returns that setting for an npm without the script, such as one that is started without NODE_OPTIONS.
// The setting takes one host, or "always". The second would also misdirect git dependencies and other URLs.
func (n *NPM) replacedHost(reachesPublic bool) string {
	locks := n.LockSources
	registryHost := n.Registries[0].URL.Hostname()
	switch {
	case !locks.public, reachesPublic && n.hasOtherSources():
		return registryHost
	case !locks.other:
		return "always"
	case !locks.brokered:
		return publicNPMHost
	}
	return registryHost
}

// hasOtherSources reports whether the project has sources besides npm's own registry. The default registry may then not
// be a mirror of that one.
func (n *NPM) hasOtherSources() bool {
	return n.LockSources.brokered || n.LockSources.other || len(n.Registries[0].Scopes) > 0
}
