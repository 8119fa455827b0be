#!/bin/sh
# Writes the stubs beside this file.
set -eu
cd "$(dirname "$0")"
python -m grpc_tools.protoc -I ../../proto --python_out=. --pyi_out=. --grpc_python_out=. \
    ../../proto/hongyan/v1/*.proto
