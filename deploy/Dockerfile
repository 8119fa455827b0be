# From the repository's root: docker build -f deploy/Dockerfile -t hongyan .

FROM rust:1.94-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release --workspace --bins --exclude hongyan-tests --exclude hongyan-example \
    && mkdir /binaries \
    && find target/release -maxdepth 1 -type f -executable -name 'hongyan*' -exec cp {} /binaries ';'

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libssl3 zlib1g \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /binaries /usr/local/bin
USER 65532:65532
ENV HONGYAN_GRPC_LISTEN=0.0.0.0:50051 HONGYAN_LIMITER_LISTEN=0.0.0.0:50052 \
    HONGYAN_HTTP_LISTEN=0.0.0.0:8080 HONGYAN_WEBHOOK_LISTEN=0.0.0.0:8081
EXPOSE 50051 8080 8081
CMD ["hongyan", "serve"]
