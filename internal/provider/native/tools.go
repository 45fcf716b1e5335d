//go:build linux && (amd64 || arm64)

package native

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// maxTools bounds the mounts that PATH can lead to.
const maxTools = 300

// toolbox adds the host's toolchains to a view. What is beside a bin directory
// may be anything, such as a credentials file or a whole project, so only the
// directories that programs are known to need are taken.
type toolbox struct {
	*view
	home string
	// tainted holds the host directories that a sandbox can write, and so put links in.
	tainted []string
	seen    map[string]bool
}

func (p *Provider) newToolbox(v *view, mounts []provider.Mount) *toolbox {
	t := &toolbox{view: v, home: filepath.Clean(p.options.Getenv("HOME")), seen: map[string]bool{}}
	for _, m := range append(slices.Clip(mounts), provider.Mount{Source: p.options.Checkout, Writable: true}) {
		if m.Writable && m.Source != "" && m.Source != "/" {
			t.tainted = append(t.tainted, m.Source)
		}
	}
	return t
}

func (t *toolbox) isTainted(file string) bool {
	resolved, _ := fsutil.Resolve(file)
	return slices.ContainsFunc(t.tainted, func(dir string) bool {
		_, named := fsutil.Within(dir, file)
		_, leads := fsutil.Within(dir, resolved)
		return named || leads
	})
}

// addTools returns the variables by which they are found.
func (p *Provider) addTools(v *view, mounts []provider.Mount) map[string]string {
	t, env := p.newToolbox(v, mounts), map[string]string{}
	var search []string
	for _, dir := range filepath.SplitList(p.options.Getenv("PATH")) {
		name, inCheckout := fsutil.Within(p.options.Checkout, dir)
		switch dir = filepath.Clean(dir); {
		case !filepath.IsAbs(dir) || (p.options.Getenv("WSL_DISTRO_NAME") != "" && isWindowsDrive(dir)):
		case inCheckout && p.options.Checkout != "":
			search = append(search, path.Join(provider.WorkspaceDir, name))
		default:
			t.addPrograms(dir)
			search = append(search, dir)
		}
	}
	env["PATH"] = strings.Join(search, ":")
	// These managers look in HOME, which is another inside.
	for variable, usual := range map[string]string{"RUSTUP_HOME": ".rustup", "VOLTA_HOME": ".volta", "ASDF_DATA_DIR": ".asdf", "PYENV_ROOT": ".pyenv", "RBENV_ROOT": ".rbenv", "GOROOT": "", "JAVA_HOME": ""} {
		if root := cmp.Or(p.options.Getenv(variable), filepath.Join(t.home, usual)); filepath.IsAbs(root) && root != t.home && fsutil.IsDir(root) {
			t.addRoot(root)
			env[variable] = root
		}
	}
	// A virtual environment in the checkout links to one of these, and no link from there is followed.
	if pythons := cmp.Or(p.options.Getenv("UV_PYTHON_INSTALL_DIR"), filepath.Join(t.home, ".local/share/uv/python")); filepath.IsAbs(pythons) {
		t.show(filepath.Clean(pythons))
	}
	return env
}

func isWindowsDrive(dir string) bool { return regexp.MustCompile(`^/mnt/[a-z](/|$)`).MatchString(dir) }

// show adds a host path at its own place, unless it is there already, and reports whether it may be looked into.
func (t *toolbox) show(file string) bool {
	source, err := fsutil.Resolve(file)
	_, holdsHome := fsutil.Within(source, t.home)
	if err != nil || holdsHome || t.isTainted(file) || len(t.seen) > maxTools {
		return false
	}
	switch under := t.over(file); {
	case under.option == readOnly && under.source == under.target && source != file: // by a link that is there, to what may not be
		return t.show(source)
	case under.option != readOnly && under.option != symlink:
		t.add(layer{option: readOnly, source: source, target: file})
	}
	return true
}

// addPrograms adds a directory of programs, what is beside it, and where its links lead.
func (t *toolbox) addPrograms(dir string) {
	if t.seen[dir] || slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) {
		return
	}
	if t.seen[dir] = true; !t.show(dir) {
		return
	}
	if name := filepath.Base(dir); name == "bin" || name == "sbin" || name == "shims" {
		t.addRoot(filepath.Dir(dir))
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			t.follow(filepath.Join(dir, entry.Name()))
		}
	}
}

// follow takes a link one step, since each step must exist inside.
func (t *toolbox) follow(link string) {
	target, _ := os.Readlink(link)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target)
	}
	if under := t.over(target); (under.option == readOnly || under.option == symlink) && !isLink(target) {
		return
	}
	if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return
	}
	switch packages, _, isNode := strings.Cut(target, "/node_modules/"); {
	case isNode:
		t.show(packages + "/node_modules")
	case filepath.Base(filepath.Dir(target)) == "bin":
		t.addPrograms(filepath.Dir(target))
	default:
		t.show(target)
	}
}

func isLink(file string) bool {
	_, err := os.Readlink(file)
	return err == nil
}

// addRoot adds the parts of an installation.
func (t *toolbox) addRoot(root string) {
	parts := strings.Fields("bin sbin shims lib lib32 lib64 libexec include")
	switch {
	case root == t.home || root == "/" || t.seen[root+"/"]:
		return
	case fsutil.Exists(root+"/pkg/tool") && fsutil.Exists(root+"/VERSION"): // Go's own
		parts = append(parts, "src", "pkg", "api", "VERSION", "go.env")
	case root != filepath.Join(t.home, ".local"): // whose share is where programs keep the user's data
		parts = append(parts, strings.Fields("share pyvenv.cfg versions version plugins pyenv.d rbenv.d installs toolchains settings.toml update-hashes tools/image tools/user release Cellar opt")...)
	}
	// In a project, unlike in a JDK, Maven or conda, these would hold its passwords and keys.
	for mark, more := range map[string][]string{"lib/modules": {"conf"}, "bin/m2.conf": {"conf", "boot"}, "conda-meta": {"ssl"}} {
		if fsutil.Exists(filepath.Join(root, mark)) {
			parts = append(parts, more...)
		}
	}
	t.seen[root+"/"] = true
	for _, part := range parts {
		if file := filepath.Join(root, part); fsutil.Exists(file) {
			t.show(file)
		}
	}
}

// find looks for a program that is to run outside, and so never where a sandbox could have put one.
func (p *Provider) find(name string, mounts []provider.Mount) string {
	t := p.newToolbox(nil, mounts)
	for _, dir := range filepath.SplitList(p.options.Getenv("PATH")) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(program) && !t.isTainted(program) {
			return program
		}
	}
	return ""
}

func (p *Provider) findBubblewrap(mounts []provider.Mount) (string, error) {
	if program := p.find("bwrap", mounts); program != "" {
		return program, nil
	}
	install := "sudo apt-get install bubblewrap"
	if p.find("dnf", mounts) != "" {
		install = "sudo dnf install bubblewrap"
	} else if p.find("pacman", mounts) != "" {
		install = "sudo pacman -S bubblewrap"
	}
	return "", hint.New("bubblewrap is not installed: there is no bwrap on PATH", install)
}

// Suits implements provider.Detector.
func (p *Provider) Suits() bool { return p.find("bwrap", nil) != "" }
