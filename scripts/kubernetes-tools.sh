#!/usr/bin/env bash
# kubernetes-tools.sh: prints a directory whose bin holds the programs of a
# Kubernetes cluster. The first call downloads them from conda-forge.
#
# With ENFORCE_NETWORK_POLICY=1 it also builds kube-router there.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

version=1.34
router_version=v2.1.0
dir=$PWD/.tools/kubernetes-$version

# The lock is needed because two clusters may start at once.
mkdir -p .tools
exec 9<.tools
flock 9

# A conda environment cannot be renamed into place, so a file marks it as complete.
if [ ! -e "$dir/complete" ]; then
	command -v micromamba >/dev/null ||
		die "micromamba is needed to fetch Kubernetes $version from conda-forge; install it and put it on PATH"
	log "Fetching Kubernetes $version into $dir"
	rm -rf "$dir"
	micromamba create -q -y -p "$dir" --override-channels -c conda-forge \
		"kubernetes-server=$version" "kubernetes-node=$version" "kubernetes-client=$version" etcd </dev/null >&2 9<&-
	touch "$dir/complete"
fi

if [ "${ENFORCE_NETWORK_POLICY:-}" = 1 ] && [ ! -e "$dir/kube-router-$router_version" ]; then
	log "Building kube-router $router_version into $dir"
	CGO_ENABLED=0 GOBIN=$dir/bin go install -ldflags=-s \
		"github.com/cloudnativelabs/kube-router/v2/cmd/kube-router@$router_version" >&2 9<&-
	touch "$dir/kube-router-$router_version"
fi
echo "$dir"
