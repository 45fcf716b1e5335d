#!/usr/bin/env bash
# engine.sh DIR GID [FLAG...]: runs a private Docker engine, as root, until stdin closes.
#
# The engine has its own network, mount and process namespaces, so it touches
# none of the machine's networking and nothing of it outlives this script. Its
# socket is DIR/docker.sock, open to the group GID. DIR is emptied at the end.
# Each line on stdin restarts the engine, with its data.
#
# With SHARE_NETWORK=1 it stays on the machine's network, and makes no bridge.
# PARALLEL_CC_TEST_DAEMONS, if set, is the directory of dockerd, containerd and runc.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

dir=$1 gid=$2
cgroup=parallel-cc-engine-$(printf %s "$dir" | cksum | cut -d' ' -f1)

# Stdin alone decides when to stop, so that Ctrl-C cannot cut the clean-up short.
trap : INT TERM HUP

if [ $$ != 1 ]; then
	network=(--net)
	[ -z "${SHARE_NETWORK:-}" ] || network=()
	setsid --wait unshare "${network[@]}" --mount --propagation slave --pid --fork --kill-child --mount-proc \
		"$0" "$@" || true
	find /sys/fs/cgroup -depth -type d -path "*/$cgroup*" -exec rmdir {} + 2>/dev/null || true
	find "$dir" -xdev -mindepth 1 -delete
	exit
fi

shift 2
PATH=${PARALLEL_CC_TEST_DAEMONS:+$PARALLEL_CC_TEST_DAEMONS:}$PATH
if [ -n "${SHARE_NETWORK:-}" ]; then
	set -- "$@" --bridge none --iptables=false --ip-forward=false --ip-masq=false
else
	ip link set lo up
fi
for private in /run/containerd /run/docker; do
	mkdir -p $private
	mount -t tmpfs tmpfs $private
done

# Subordinate ids for --userns-remap=daemon:daemon, which exist only in here.
if [[ $* = *--userns-remap* ]]; then
	echo daemon:300000:65536 >"$dir/subids"
	mount --bind "$dir/subids" /etc/subuid
	mount --bind "$dir/subids" /etc/subgid
fi

# New installations have the containerd image store, except with userns-remap.
major=$(dockerd --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/')
if [ "$major" -ge 28 ] && [[ $* != *--userns-remap* ]]; then
	set -- "$@" --feature containerd-snapshotter=true
fi

cat >"$dir/containerd.toml" <<TOML
version = 2
root = "$dir/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
TOML
echo '{}' >"$dir/daemon.json"

containerd --config "$dir/containerd.toml" </dev/null &
wait_for 30 test -S /run/containerd/containerd.sock

# This shell is PID 1: when it exits, the kernel ends every process of the engine.
while :; do
	dockerd --config-file "$dir/daemon.json" --host "unix://$dir/docker.sock" --group "$gid" \
		--data-root "$dir/data" --pidfile "$dir/docker.pid" \
		--containerd /run/containerd/containerd.sock \
		--exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$cgroup" "$@" </dev/null &
	read -r || exit 0
	kill $!
	wait $! || true
done
