#!/usr/bin/env bash
# claude.sh: prints a directory that holds the version of Claude Code that the tests
# run. The first call downloads it from npm.
set -euo pipefail
cd "$(dirname "$0")/.."

version=2.1.358
dir=$PWD/.tools/claude-code-$version
if [ ! -x "$dir/claude" ]; then
	case $(uname -m) in
	x86_64) arch=x64 ;;
	*) arch=arm64 ;;
	esac
	mkdir -p "$dir"
	work=$(mktemp -d "$dir/fetch.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	# The program is in this package. @anthropic-ai/claude-code is only an installer for it.
	package=@anthropic-ai/claude-code-linux-$arch@$version
	(cd "$work" && npm pack --loglevel error "$package" >/dev/null)
	tar -C "$work" -xzf "$work"/*.tgz package/claude
	# The final step is a rename, so that a concurrent call never finds half a file.
	install -m 755 "$work/package/claude" "$work/claude"
	mv "$work/claude" "$dir/claude"
fi
echo "$dir"
