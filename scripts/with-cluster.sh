#!/usr/bin/env bash
# with-cluster.sh COMMAND...: runs a command against a private Kubernetes cluster.
#
# Run it under with-engine.sh: pods can use that engine's parallel-cc-test:*
# images. Installs what is missing, starts the cluster, and stops it when the
# command ends. The command finds an administrator's kubeconfig in KUBECONFIG and
# PARALLEL_CC_TEST_CLUSTER. It runs on the cluster's network, which has no way out.
#
# NetworkPolicy is enforced only with ENFORCE_NETWORK_POLICY=1.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

[ $# -gt 0 ] || die "usage: with-cluster.sh COMMAND..."
[ -n "${PARALLEL_CC_TEST_ENGINE:-}" ] || die "there is no private engine to take images from; run this under with-engine.sh"
need containerd:containerd runc:runc /usr/lib/cni/bridge:containernetworking-plugins \
	iptables:iptables ipset:ipset ip:iproute2 busybox:busybox-static openssl:openssl
tools=$("$scripts/kubernetes-tools.sh")

if [ "$(id -u)" != 0 ]; then
	say "A private Kubernetes cluster will run as root until this command ends."
	confirm "Start it with sudo?"
	sudo true
fi

# Not under TMPDIR: the data needs a real disk.
rig=$(mktemp -d /var/tmp/parallel-cc-cluster.XXXXXX)
chmod 755 "$rig"
mkfifo -m 600 "$rig/alive"

stop() {
	trap '' INT TERM HUP
	exec 9>&-
	wait
	rm -rf "$rig"
}
trap stop EXIT

# The cluster reads the pipe that we hold, so it also stops if we are killed.
as_root env PATH="$PATH" DOCKER_HOST="$PARALLEL_CC_TEST_ENGINE" ENFORCE_NETWORK_POLICY="${ENFORCE_NETWORK_POLICY:-}" \
	"$scripts/cluster.sh" "$rig" "$tools" <"$rig/alive" >&2 &
cluster=$!
exec 9>"$rig/alive"

# The cluster has its own deadlines, and says why if it gives up.
until [ -s "$rig/ready" ]; do
	kill -0 $cluster 2>/dev/null || die "the private cluster did not start"
	sleep 0.1
done

export PATH=$rig/bin:$PATH KUBECONFIG=$rig/kubeconfig PARALLEL_CC_TEST_CLUSTER=$rig/kubeconfig
# Otherwise kubectl leaves a cache in the home directory.
export KUBECACHEDIR=$rig/cache
enter=(nsenter --target "$(cat "$rig/ready")" --net)
if [ "$(id -u)" = 0 ]; then
	"${enter[@]}" "$@" 9>&-
else
	# sudo drops the environment, and as arguments it would be shown to every user.
	(umask 077 && export -p >"$rig/environment")
	# shellcheck disable=SC2016
	sudo "${enter[@]}" setpriv --reuid "$(id -u)" --regid "$(id -g)" --groups "$(id -G | tr ' ' ,)" \
		env -i "$BASH" --norc -c '. "$1" && umask "$2" && shift 2 && exec "$@"' bash "$rig/environment" "$(umask)" "$@" 9>&-
fi
