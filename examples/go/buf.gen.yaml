version: v2
inputs:
  - directory: ../../proto
    paths: [../../proto/hongyan/v1]
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=hongyan
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=hongyan
