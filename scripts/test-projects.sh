#!/usr/bin/env bash
# test-projects.sh [GO TEST FLAG...]: tests small projects of Go, Node, Python, Java and Rust with their real tools.
#
# The tests serve their own registries on loopback. This script installs the tools, and builds one image that has
# them all. Under with-engine.sh it uses that script's engine.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

image=parallel-cc-test:projects
# The image gets this machine's copy of these packages, and of those that they depend on.
image_packages=(bash coreutils dash findutils grep sed gawk tar gzip git make ca-certificates netbase
	gcc libc6-dev python3 python3-pip python3-venv maven default-jdk-headless)
# The registries serve the files of these packages.
served_packages=(python3-setuptools-whl python3-wheel-whl junit4 libsurefire-java
	libmaven-compiler-plugin-java libmaven-jar-plugin-java libmaven-resources-plugin-java)

is_installed() { [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

install_tools() {
	local package missing=()
	for package in "${image_packages[@]}" "${served_packages[@]}"; do
		is_installed "$package" || missing+=("$package")
	done
	[ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
	ensure_programs node:nodejs npm:npm
	# Debian 12's cargo cannot read a registry over plain HTTP requests, but its cargo-web can.
	if apt-cache show cargo-web >/dev/null 2>&1; then
		ensure_programs cargo:cargo-web
	else
		ensure_programs cargo:cargo
	fi
}

# add_owner_of FILE: has the image include the Debian package that owns a file, if one does.
add_owner_of() {
	local owner
	owner=$(dpkg-query --search "$1" 2>/dev/null) || return 0
	image_packages+=("${owner%%:*}")
}

# stage_node_tool NAME@VERSION PROGRAM:SCRIPT...: installs a package as `npm install -g` would.
stage_node_tool() {
	local name=${1%@*} modules=$local_dir/lib/node_modules pair
	cp -a "$(scripts/npm-tool.sh "$1")/node_modules/$name" "$modules/${name##*/}"
	for pair in "${@:2}"; do
		chmod +x "$modules/${name##*/}/${pair#*:}"
		ln -s "../lib/node_modules/${name##*/}/${pair#*:}" "$local_dir/bin/${pair%%:*}"
	done
}

stage_node() {
	local node
	node=$(realpath "$(command -v node)")
	add_owner_of "$node"
	cp "$node" "$local_dir/bin/node"
	stage_node_tool npm@10.9.4 npm:bin/npm-cli.js npx:bin/npx-cli.js
	stage_node_tool corepack@0.34.0 corepack:dist/corepack.js
	stage_node_tool pnpm@10.34.10 pnpm:bin/pnpm.cjs
	stage_node_tool @yarnpkg/cli-dist@4.19.0 yarn:bin/yarn.js
	cp "$(scripts/npm-tool.sh pnpm@12.31.0)"/node_modules/@pnpm/exe.linux-*[0-9]/pnpm "$local_dir/bin/pnpm12"
}

stage_rust() {
	local sysroot
	sysroot=$(rustc --print sysroot)
	mkdir -m 777 "$local_dir/cargo"
	if [ "$sysroot" = /usr ]; then
		add_owner_of "$(realpath /usr/bin/cargo)"
		return
	fi
	mkdir -p "$local_dir"/rust/{bin,lib/rustlib}
	cp "$sysroot"/bin/{cargo,rustc,rustdoc} "$local_dir/rust/bin/"
	cp -a "$sysroot"/lib/*.so* "$local_dir/rust/lib/"
	cp -a "$sysroot/lib/rustlib/$(rustc -vV | sed -n 's/^host: //p')" "$local_dir/rust/lib/rustlib/"
}

# stage_tools lays out the tools that are not Debian's. The tests use the same files as the host's tools.
stage_tools() {
	mkdir -p "$local_dir"/{bin,lib/node_modules,go} "$root"/{go,root,tmp}
	stage_node
	stage_rust
	tar -C "$(go env GOROOT)" -c --dereference --exclude ./test --exclude testdata . | tar -C "$local_dir/go" -x
	chmod -R u+w,a+rX "$root"
	chmod 1777 "$root/go" "$root/tmp"
	chmod 700 "$root/root"
}

# debian_files prints the files of the image's packages, with the links among their directories resolved.
debian_files() {
	apt-cache depends --recurse --installed --important "${image_packages[@]}" | grep '^[a-z0-9]' | sort -u |
		while read -r package; do
			if is_installed "$package"; then dpkg-query --listfiles "$package"; fi
		done |
		grep '^/' | grep -Ev '^/usr/(share/(doc|man|info|locale)|include/node|lib/node_modules|local)(/|$)|/jmods/|^/\.$' |
		sed -E 's,^/(bin|sbin|lib|lib64)/,/usr/\1/,'
	# Installation scripts made these files, so no package lists them.
	find /etc/alternatives /etc/ssl/certs /etc/java-* /etc/ld.so.cache
	find /usr/bin -lname '/etc/alternatives/*'
}

# build_image sets the variables that the official images of golang, rust, maven and python set, and some that
# images built on those of node often add.
build_image() {
	local archive=$work/image.tar
	debian_files | sort -u | tar -c -f "$archive" --no-recursion --ignore-failed-read --files-from - 2>/dev/null
	mkdir -p "$root/etc"
	printf 'root:x:0:0:root:/root:/bin/sh\n' >"$root/etc/passwd"
	printf 'root:x:0:\n' >"$root/etc/group"
	tar -r -f "$archive" -C "$root" --owner=0 --group=0 --numeric-owner .
	docker import \
		--change 'ENV PATH=/go/bin:/usr/local/go/bin:/usr/local/cargo/bin:/usr/local/rust/bin:/usr/local/bin:/usr/bin:/bin' \
		--change 'ENV GOPATH=/go GOTOOLCHAIN=local CARGO_HOME=/usr/local/cargo MAVEN_CONFIG=/root/.m2' \
		--change 'ENV PIP_NO_CACHE_DIR=1 PNPM_HOME=/pnpm NPM_CONFIG_CACHE=/tmp/npm LANG=C.UTF-8' \
		"$archive" $image >/dev/null
	rm "$archive"
}

command -v dpkg-query >/dev/null || die "the image is made from Debian's packages, so this needs Debian or Ubuntu"
if [ -z "${PARALLEL_CC_TEST_ENGINE:-}" ]; then
	install_tools
	exec scripts/with-engine.sh scripts/test-projects.sh "$@"
fi

# The program and the tools go where the user that the tests run as can read them.
umask 022
work=$(mktemp -d /var/tmp/parallel-cc-projects.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
root=$work/root
local_dir=$root/usr/local
install -D -m 755 bin/parallel-cc "$work/bin/parallel-cc"
log "Building $image"
stage_tools
build_image

PARALLEL_CC_TEST_HUSKY=$(scripts/npm-tool.sh husky@9.1.7)/node_modules/husky
export PARALLEL_CC_TEST_HUSKY PARALLEL_CC_TEST_TOOLS=$local_dir PARALLEL_CC_TEST_PROGRAM=$work/bin/parallel-cc
# With CI set, a test fails if it lacks something, and is not skipped.
CI=1 CGO_ENABLED=0 go test -trimpath -buildvcs=false -tags prebuilt,projects -count=1 -parallel 2 -timeout 30m \
	-run '^TestRealProject' "$@" ./internal/test/e2e
