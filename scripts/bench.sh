#!/usr/bin/env bash
# bench.sh [CASE...]: measures bin/parallel-cc beside its peers, on a private engine.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

need npm:npm bwrap:bubblewrap socat:socat rg:ripgrep
exec scripts/with-engine.sh bin/bench bin/parallel-cc "$@"
