#!/usr/bin/env bash
# claude.sh: prints a directory that holds the Claude Code which tests run,
# after fetching it from npm if need be.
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
	# The package @anthropic-ai/claude-code only installs this one, which is the program.
	(cd "$work" && npm pack --loglevel error "@anthropic-ai/claude-code-linux-$arch@$version" >/dev/null && tar -xzf ./*.tgz package/claude)
	install -m 755 "$work/package/claude" "$work/claude"
	mv "$work/claude" "$dir/claude"
fi
echo "$dir"
