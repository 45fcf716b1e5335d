//go:build linux && (amd64 || arm64)

package native

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// maxToolDirs bounds the program directories and installations that PATH can lead to, and so the number of mounts.
const maxToolDirs = 300

// toolchains adds the host's toolchains to a view. Anything may lie beside a bin directory, such as a
// credentials file or a whole project, so it adds only the directories that programs are known to need.
type toolchains struct {
	view      *view
	home      string
	untrusted untrustedDirs
	// seenBins and seenRoots hold the program directories and the installations that have been visited.
	seenBins, seenRoots map[string]bool
}

// addToolchains adds the toolchains on the host's PATH to v, and returns the variables by which programs find them.
func (p *Provider) addToolchains(v *view, spec provider.Spec) map[string]string {
	t := &toolchains{
		view:      v,
		home:      filepath.Clean(p.options.Env.Get("HOME")),
		untrusted: p.untrustedDirs(spec.Mounts),
		seenBins:  map[string]bool{},
		seenRoots: map[string]bool{},
	}
	searchPath := t.addSearchPath(p.options.Env.Get, p.options.Checkout, provider.WorkspaceRoot(spec.HostPaths))
	env := t.addManagedRoots(p.options.Env.Get)
	env["PATH"] = searchPath

	// A virtual environment in the checkout may link to one of uv's Pythons. Links in the checkout
	// are never followed, so all of those Pythons are added.
	pythons := cmp.Or(p.options.Env.Get("UV_PYTHON_INSTALL_DIR"), filepath.Join(t.home, ".local/share/uv/python"))
	if filepath.IsAbs(pythons) {
		t.expose(filepath.Clean(pythons))
	}
	return env
}

// addSearchPath adds each directory on the host's PATH, and returns the sandbox's PATH. root is where commands see the
// checkout.
func (t *toolchains) addSearchPath(getenv func(string) string, checkout, root string) string {
	isWSL := getenv("WSL_DISTRO_NAME") != ""
	var dirs []string
	for _, entry := range filepath.SplitList(getenv("PATH")) {
		dir := filepath.Clean(entry)
		if !filepath.IsAbs(dir) || (isWSL && isWindowsDrive(dir)) {
			continue
		}
		if name, inCheckout := fsutil.Within(checkout, dir); inCheckout && checkout != "" {
			dirs = append(dirs, path.Join(root, name))
			continue
		}
		t.addBinDir(dir)
		dirs = append(dirs, dir)
	}
	return strings.Join(dirs, ":")
}

func isWindowsDrive(dir string) bool { return regexp.MustCompile(`^/mnt/[a-z](/|$)`).MatchString(dir) }

// addManagedRoots adds the installations that tools find through a variable, and returns those variables.
// The variables must be set because version managers otherwise look in HOME, which differs in the sandbox.
func (t *toolchains) addManagedRoots(getenv func(string) string) map[string]string {
	env := map[string]string{}
	for _, tool := range []struct{ variable, dirInHome string }{
		{"RUSTUP_HOME", ".rustup"},
		{"VOLTA_HOME", ".volta"},
		{"ASDF_DATA_DIR", ".asdf"},
		{"PYENV_ROOT", ".pyenv"},
		{"RBENV_ROOT", ".rbenv"},
		{"GOROOT", ""},
		{"JAVA_HOME", ""},
	} {
		root := cmp.Or(getenv(tool.variable), filepath.Join(t.home, tool.dirInHome))
		if filepath.IsAbs(root) && root != t.home && fsutil.IsDir(root) {
			t.addInstallation(root)
			env[tool.variable] = root
		}
	}
	return env
}

// expose makes a host path visible, read-only, at the same path in the sandbox. It returns false if it refuses
// the path, and the caller must then not look inside it.
func (t *toolchains) expose(file string) bool {
	source, err := fsutil.Resolve(file)
	if err != nil {
		return false
	}
	_, containsHome := fsutil.Within(source, t.home)
	if containsHome || t.untrusted.contain(file) || len(t.seenBins)+len(t.seenRoots) > maxToolDirs {
		return false
	}
	// Nothing can be mounted below a link, so the mount goes where the link leads.
	target := t.view.followLinks(file)
	parent := t.view.layerAt(target)
	switch {
	case parent.option == readOnly && parent.source == parent.target && source != target:
		// The path goes through a link of the host that the sandbox sees, but its destination may be missing.
		return t.expose(source)
	case parent.option != readOnly && parent.option != symlink:
		t.view.add(layer{option: readOnly, source: source, target: target})
	}
	return true
}

// addBinDir adds a directory of programs, the installation that it belongs to, and the programs that it links to.
func (t *toolchains) addBinDir(dir string) {
	if t.seenBins[dir] || slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) {
		return
	}
	t.seenBins[dir] = true
	if !t.expose(dir) {
		return
	}
	if slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir)) {
		t.addInstallation(filepath.Dir(dir))
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			t.addLinkedProgram(filepath.Join(dir, entry.Name()))
		}
	}
}

// addLinkedProgram adds the program that a link names. It follows only that one link,
// because every step of a chain of links must exist in the sandbox.
func (t *toolchains) addLinkedProgram(link string) {
	program, _ := os.Readlink(link)
	if !filepath.IsAbs(program) {
		program = filepath.Join(filepath.Dir(link), program)
	}
	isVisible := t.view.layerAt(t.view.followLinks(program)).option == readOnly
	if (isVisible && !isLink(program)) || !isExecutable(program) {
		return
	}
	project, _, isNodePackage := strings.Cut(program, "/node_modules/")
	switch {
	case isNodePackage:
		t.expose(project + "/node_modules")
	case filepath.Base(filepath.Dir(program)) == "bin":
		t.addBinDir(filepath.Dir(program))
	default:
		t.expose(program)
	}
}

func isLink(file string) bool {
	_, err := os.Readlink(file)
	return err == nil
}

func isExecutable(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// addInstallation adds the parts of the installation at root that its programs need.
func (t *toolchains) addInstallation(root string) {
	if root == t.home || root == "/" || t.seenRoots[root] {
		return
	}
	t.seenRoots[root] = true
	for _, part := range t.installationParts(root) {
		if file := filepath.Join(root, part); fsutil.Exists(file) {
			t.expose(file)
		}
	}
}

// installationParts returns the paths, relative to root, that an installation may need.
func (t *toolchains) installationParts(root string) []string {
	has := func(name string) bool { return fsutil.Exists(filepath.Join(root, name)) }
	parts := []string{"bin", "sbin", "shims", "lib", "lib32", "lib64", "libexec", "include"}
	switch {
	case has("pkg/tool") && has("VERSION"): // This is a Go installation.
		parts = append(parts, "src", "pkg", "api", "VERSION", "go.env")
	case root != filepath.Join(t.home, ".local"): // Programs keep the user's data in ~/.local/share.
		parts = append(parts,
			"share", "pyvenv.cfg", "versions", "version", "plugins", "pyenv.d", "rbenv.d", "installs", "toolchains",
			"settings.toml", "update-hashes", "tools/image", "tools/user", "release", "Cellar", "opt")
	}
	// In an ordinary project, conf and ssl would hold passwords and keys, so only known tools get them.
	if has("lib/modules") { // This is a JDK.
		parts = append(parts, "conf")
	}
	if has("bin/m2.conf") { // This is Maven.
		parts = append(parts, "conf", "boot")
	}
	if has("conda-meta") {
		parts = append(parts, "ssl")
	}
	return parts
}
