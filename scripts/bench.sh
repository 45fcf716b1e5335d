#!/usr/bin/env bash
# bench.sh [CASE...]: compares bin/parallel-cc with similar tools, on a private engine.
# See docs/performance.md.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

ensure_programs npm:npm bwrap:bubblewrap socat:socat rg:ripgrep
exec scripts/with-engine.sh bin/bench bin/parallel-cc "$@"
