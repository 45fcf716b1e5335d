//go:build linux && (amd64 || arm64)

package native

import (
	"fmt"
	"os"
	"strings"

	"parallel-cc/internal/provider"
)

// hostUser returns the user of this process, and so of every sandbox, as UID:GID.
func hostUser() string { return fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()) }

// userName returns the name of the user in the sandbox. It is the host's $USER, if that is safe in a passwd file.
func (p *Provider) userName() string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if os.Getuid() == 0 {
		return "root"
	}
	name := p.options.Env.Get("USER")
	if name == "" || name == "root" || strings.Trim(name, allowed) != "" {
		return "sandbox"
	}
	return name
}

// passwdFor returns the sandbox's /etc/passwd, which leaves out the host's other users.
// It gives the user the sandbox's home directory, because ssh and Java read this file and ignore HOME.
func passwdFor(userName string) string {
	entries := fmt.Sprintf("%s:x:%s::%s:/bin/sh\n", userName, hostUser(), provider.HomeDir)
	entries += "nobody:x:65534:65534::/:/bin/false\n"
	if os.Getuid() != 0 {
		entries += "root:x:0:0::/root:/bin/sh\n"
	}
	return entries
}
