#!/usr/bin/env bash
# Runs a command with the tools that need.sh has installed on its PATH.
set -euo pipefail
# shellcheck source=deploy/local/common.sh
. "$(dirname "$0")/common.sh"

NODE_PATH=$NODE_PACKAGES/node_modules PATH=$PYTHON_ENV/bin:$PATH exec "$@"
