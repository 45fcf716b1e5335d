package e2b

import "parallel-cc/internal/provider"

// resolverScript returns the lines to add to prepareScript that point a sandbox without internet access at the
// guest's resolver. They print nothing and never fail, because the proxy works without them.
//
// /etc/resolv.conf is removed first, because it may be a link to a file that a service of the template rewrites.
func resolverScript(spec provider.Spec) string {
	if spec.Network == provider.NetworkBridge {
		return ""
	}
	return `
(echo 0 >` + provider.LowPortsFile + `) 2>/dev/null || true
(rm -f /etc/resolv.conf || true; umask 022; printf %s '` + provider.ResolverConfig + `' >/etc/resolv.conf) ` +
		`2>/dev/null || true`
}
