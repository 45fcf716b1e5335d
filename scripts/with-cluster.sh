#!/usr/bin/env bash
# with-cluster.sh COMMAND...: runs a command against a private Kubernetes cluster.
#
# Run it under with-engine.sh: pods can use that engine's parallel-cc-test:*
# images. The script installs any programs that are missing, starts the cluster,
# and stops it when the command ends. The command finds an administrator's
# kubeconfig in KUBECONFIG and PARALLEL_CC_TEST_CLUSTER. It runs on the cluster's
# network, which has no route to any other.
#
# NetworkPolicy is enforced only with ENFORCE_NETWORK_POLICY=1.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/lib.sh
. "$scripts/lib.sh"

[ $# -gt 0 ] || die "usage: with-cluster.sh COMMAND..."
[ -n "${PARALLEL_CC_TEST_ENGINE:-}" ] ||
	die "there is no private engine to take images from; run this under with-engine.sh"
ensure_programs containerd:containerd runc:runc /usr/lib/cni/bridge:containernetworking-plugins \
	iptables:iptables ipset:ipset ip:iproute2 busybox:busybox-static openssl:openssl
tools=$("$scripts/kubernetes-tools.sh")

if ! is_root; then
	log "A private Kubernetes cluster will run as root until this command ends."
	confirm_sudo "Start it with sudo?"
	sudo true
fi

# TMPDIR is not used, because the cluster's data needs a real disk.
work=$(mktemp -d /var/tmp/parallel-cc-cluster.XXXXXX)
chmod 755 "$work"
mkfifo -m 600 "$work/alive"

# clean_up stops the cluster, waits for it, and removes the working directory.
clean_up() {
	trap '' INT TERM HUP
	exec 9>&-
	wait
	rm -rf "$work"
}
trap clean_up EXIT

# cluster.sh stops when this FIFO is closed, so the cluster also stops if this script is killed.
as_root env PATH="$PATH" DOCKER_HOST="$PARALLEL_CC_TEST_ENGINE" ENFORCE_NETWORK_POLICY="${ENFORCE_NETWORK_POLICY:-}" \
	"$scripts/cluster.sh" "$work" "$tools" <"$work/alive" >&2 &
cluster_pid=$!
exec 9>"$work/alive"

# This wait needs no timeout, because cluster.sh has its own, and prints why it failed.
until [ -s "$work/ready" ]; do
	kill -0 $cluster_pid 2>/dev/null || die "the private cluster did not start"
	sleep 0.1
done

export PATH=$work/bin:$PATH
export KUBECONFIG=$work/kubeconfig
export PARALLEL_CC_TEST_CLUSTER=$work/kubeconfig
# Without this, kubectl would leave a cache in the home directory.
export KUBECACHEDIR=$work/cache
enter_network=(nsenter --target "$(cat "$work/ready")" --net)
if is_root; then
	"${enter_network[@]}" "$@" 9>&-
else
	# sudo drops the environment. It is passed in a file, because every user can see arguments.
	(umask 077 && export -p >"$work/environment")
	# shellcheck disable=SC2016
	sudo "${enter_network[@]}" setpriv --reuid "$(id -u)" --regid "$(id -g)" --groups "$(id -G | tr ' ' ,)" \
		env -i "$BASH" --norc -c '. "$1" && umask "$2" && shift 2 && exec "$@"' \
		bash "$work/environment" "$(umask)" "$@" 9>&-
fi
