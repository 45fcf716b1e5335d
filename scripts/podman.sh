#!/usr/bin/env bash
# podman.sh DIR UID: serves rootless Podman as UID at DIR/podman.sock until
# stdin closes. Run it as root. DIR is emptied at the end.
#
# The user and its subordinate ids exist only in this script's mount namespace.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

dir=$1
uid=$2

# Only the end of stdin stops the script, so that Ctrl-C cannot interrupt the cleanup.
trap : INT TERM HUP

# The script runs itself again as PID 1 of the new namespaces, and cleans up when that copy ends.
if [ $$ != 1 ]; then
	setsid --wait unshare --net --mount --propagation slave --pid --fork --kill-child --mount-proc \
		"$0" "$@" || true
	find "$dir" -xdev -mindepth 1 -delete
	exit
fi

ip link set lo up
mkdir -p "$dir"/{etc,home/.config/containers,run}
echo "podman-test:x:$uid:$uid::$dir/home:/bin/sh" | cat - /etc/passwd >"$dir/etc/passwd"
echo "podman-test:200000:65536" | tee "$dir/etc/subuid" >"$dir/etc/subgid"
echo "podman-test:x:$uid:" | cat - /etc/group >"$dir/etc/group"
for file in passwd group subuid subgid; do
	chmod 644 "$dir/etc/$file"
	mount --bind "$dir/etc/$file" /etc/$file
done
mount -t tmpfs tmpfs /dev/shm
mount --make-rshared /

# The runtime is runc, because crun refuses a machine that has both versions of cgroups.
cat >"$dir/home/.config/containers/containers.conf" <<TOML
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
TOML
# The storage driver is vfs, because it needs neither FUSE nor a recent kernel.
cat >"$dir/home/.config/containers/storage.conf" <<TOML
[storage]
driver = "vfs"
runroot = "$dir/run/containers"
graphroot = "$dir/home/storage"
TOML
chown -R "$uid:$uid" "$dir/home" "$dir/run"
chown "$uid" "$dir"

cd /
setpriv --reuid "$uid" --regid "$uid" --clear-groups \
	env -i PATH="$PATH" HOME="$dir/home" XDG_RUNTIME_DIR="$dir/run" \
	podman system service --time 0 "unix://$dir/podman.sock" </dev/null &

# This shell is PID 1: when it exits, the kernel ends all of Podman's processes.
cat >/dev/null
