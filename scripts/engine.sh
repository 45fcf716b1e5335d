#!/usr/bin/env bash
# engine.sh DIR GID [FLAG...]: runs a private Docker engine, as root, until stdin closes.
#
# The engine has its own network, mount and process namespaces, so it touches
# none of the machine's networking and none of its processes outlives this script.
# Its socket is DIR/docker.sock, which the group GID may use. The FLAGs go to
# dockerd. Each line on stdin restarts the engine, which keeps its data. DIR is
# emptied at the end.
#
# With SHARE_NETWORK=1 the engine stays on the machine's network, and makes no bridge.
# PARALLEL_CC_TEST_DAEMONS, if set, is the directory of dockerd, containerd and runc.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

dir=$1
gid=$2
cgroup=parallel-cc-engine-$(printf %s "$dir" | cksum | cut -d' ' -f1)

# Only the end of stdin stops the script, so that Ctrl-C cannot interrupt the cleanup.
trap : INT TERM HUP

# The script runs itself again as PID 1 of the new namespaces, and cleans up when that copy ends.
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
# These mounts separate the engine's runtime files from those of the machine's own engine.
for runtime_dir in /run/containerd /run/docker; do
	mkdir -p $runtime_dir
	mount -t tmpfs tmpfs $runtime_dir
done

# --userns-remap=daemon:daemon needs subordinate ids. These exist only in this mount namespace.
if [[ $* = *--userns-remap* ]]; then
	echo daemon:300000:65536 >"$dir/subids"
	mount --bind "$dir/subids" /etc/subuid
	mount --bind "$dir/subids" /etc/subgid
fi

# From version 28 the tests use the containerd image store, as new installations of Docker do,
# except with userns-remap.
major_version=$(dockerd --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/')
if [ "$major_version" -ge 28 ] && [[ $* != *--userns-remap* ]]; then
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
	dockerd_pid=$!
	read -r || exit 0
	kill $dockerd_pid
	wait $dockerd_pid || true
done
