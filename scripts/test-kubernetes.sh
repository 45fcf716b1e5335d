#!/usr/bin/env bash
# test-kubernetes.sh [GO TEST FLAG...]: runs the tests that need a cluster, on one
# that enforces NetworkPolicy and then on one that does not.
set -euo pipefail
cd "$(dirname "$0")/.."

export TEST_TAGS=prebuilt,kubernetes
export TEST_PACKAGES="./internal/provider/kube ./internal/test/e2e"
export TEST_WRAPPER=scripts/with-cluster.sh
ENFORCE_NETWORK_POLICY=1 scripts/test.sh -run 'TestConformance|TestKubernetes' "$@"
ENFORCE_NETWORK_POLICY='' scripts/test.sh -run 'TestConformance|TestKubernetesNetwork' "$@"
