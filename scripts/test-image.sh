#!/usr/bin/env bash
# test-image.sh: builds docker/Dockerfile with real package managers, and starts the compose file.
#
# It needs no image registry: the base is Debian from debootstrap, with this
# machine's Node. It does need Debian's and npm's package registries, so its
# engine shares the machine's network. Run it as root.
# shellcheck disable=SC2016
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

is_root || die "debootstrap needs root"
# The script runs itself again under with-engine.sh.
if [ -z "${SHARE_NETWORK:-}" ]; then
	ensure_programs debootstrap:debootstrap npm:npm
	docker compose version >/dev/null 2>&1 || ensure_programs docker-compose:docker-compose
	# The default is the installed engine, because its client has the build and compose plug-ins.
	ENGINE=${ENGINE:-installed} SHARE_NETWORK=1 exec scripts/with-engine.sh "$0"
fi

work=$(mktemp -d /var/tmp/parallel-cc-image.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
program=$PWD/bin/parallel-cc
compose_file=$PWD/docker/docker-compose.yml
export PARALLEL_CC_HOME=$work/state

log "making the stand-in base image"
base=$work/base
# shellcheck disable=SC1091
debootstrap --variant=minbase "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$base" >/dev/null
install -D "${NODE:-$(command -v node)}" "$base/usr/local/bin/node"
mkdir -p "$base/usr/local/lib/node_modules"
cp -rL "$(dirname "$(readlink -f "$(command -v npm)")")/.." "$base/usr/local/lib/node_modules/npm"
ln -s ../lib/node_modules/npm/bin/npm-cli.js "$base/usr/local/bin/npm"
# The host's CA certificates let npm work behind a corporate proxy.
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$base/etc/host-ca.pem"
tar -C "$base" -c . | docker import \
	--change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
	--change 'ENV NODE_EXTRA_CA_CERTS=/etc/host-ca.pem' - stand-in-base >/dev/null

"$program" image build --base stand-in-base --network host

git init -q "$work/project"
chown -R 4321:4321 "$work/project"
cd "$work/project"
check_tools='node -v; git --version; curl -V | head -1; ssh -V; pip --version; claude --version
	echo "int main(){}" | cc -x c -o ~/a.out - && ~/a.out; touch made'
"$program" sandbox-run --no-stdin --user 4321 -- sh -ec "whoami; $check_tools"

# compose ARGUMENT...: runs the compose plug-in, or else the standalone docker-compose.
compose() {
	local command=(docker compose)
	docker compose version >/dev/null 2>&1 || command=(docker-compose)
	COMPOSE_FILE=$compose_file WORKSPACE=$PWD SANDBOX_UID=4321 SANDBOX_GID=4321 "${command[@]}" "$@"
}
compose up -d
sleep 3
compose exec -T sandbox sh -ec "$check_tools"'
	grep -q "CapBnd:.0000000000000000" /proc/self/status
	grep -q "NoNewPrivs:.1" /proc/self/status
	test ! -e /sys/class/net/eth0
	test ! -w .git' </dev/null
compose down
log "the image and the compose file work"
