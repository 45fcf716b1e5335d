//go:build linux && (amd64 || arm64)

package native

import (
	"path/filepath"
	"strings"

	"parallel-cc/internal/hint"
)

const appArmorRemedy = "allow user namespaces for bubblewrap only, with " +
	"`echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | " +
	"sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`"

// diagnose turns the stderr of a bubblewrap that has failed into an error that names the cause, with a hint.
func (p *Provider) diagnose(stderr string) error {
	if strings.Contains(stderr, "Unknown option --overlay") {
		return hint.New("the sandbox has a writable layer, which the installed bubblewrap cannot mount",
			"install bubblewrap 0.11 or later")
	}
	if strings.Contains(stderr, "Unknown option") {
		return hint.New("the installed bubblewrap is too old ("+stderr+")", "install bubblewrap 0.5 or later")
	}
	if !isAboutNamespaces(stderr) {
		return hint.New("bubblewrap failed: "+stderr, "check the host with `parallel-cc doctor --provider native`")
	}
	blocker, remedy := p.findNamespaceBlocker()
	return hint.New("user namespaces are blocked by "+blocker+" ("+stderr+")", remedy)
}

func isAboutNamespaces(stderr string) bool {
	for _, phrase := range []string{"namespace", "uid map", "gid map", "RTM_NEW", "Operation not permitted"} {
		if strings.Contains(stderr, phrase) {
			return true
		}
	}
	return false
}

// findNamespaceBlocker reads the kernel's settings to find what prevents user namespaces, and how to allow them.
func (p *Provider) findNamespaceBlocker() (blocker, remedy string) {
	sysctl := func(name string) string { return readText(filepath.Join(p.options.Root, "proc/sys", name)) }
	switch {
	case sysctl("user/max_user_namespaces") == "0":
		return "the kernel setting user.max_user_namespaces", "run `sudo sysctl user.max_user_namespaces=15000`"
	case sysctl("kernel/unprivileged_userns_clone") == "0":
		return "the kernel setting kernel.unprivileged_userns_clone",
			"run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "Ubuntu's AppArmor rule", appArmorRemedy
	case strings.Contains(sysctl("kernel/osrelease"), "Microsoft"):
		return "WSL 1", "convert the distribution to WSL 2: in Windows, run `wsl --set-version NAME 2`"
	}
	return "a container or security policy that parallel-cc is running under",
		"run parallel-cc outside it, or use --provider docker"
}
