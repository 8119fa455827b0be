#!/usr/bin/env bash
# The whole cluster on loopback, in the background.
#
# Usage: cluster.sh up BINARIES    starts whatever is not running, and waits until all are ready
#        cluster.sh down           stops it, and keeps its data
set -euo pipefail
# shellcheck source=deploy/local/common.sh
. "$(dirname "$0")/common.sh"

RUN=${RUN_DIR:-$ROOT/.run}
STATE=$RUN/cluster
STORES=(postgres redis kafka)
SERVICES=(vendor-sim limiter receipt-callback gateway-1 gateway-2 dispatcher-worker-1 dispatcher-worker-2)
# Each one's port, or its health port, counted from the first.
declare -A OFFSET=([postgres]=0 [redis]=1 [kafka]=2 [vendor-sim]=4 [limiter]=7 [receipt-callback]=9
    [gateway-1]=11 [gateway-2]=13 [dispatcher-worker-1]=15 [dispatcher-worker-2]=16)

pid_of() { cat "$RUN/pids/$1.pid" 2>/dev/null; }
port_of() { echo $((FIRST_PORT + OFFSET[$1] + ${2:-0})); }
address_of() { echo "127.0.0.1:$(port_of "$@")"; }

# The start time tells our process from a later one that was given the same id.
start_time() { cut -d' ' -f22 "/proc/$1/stat" 2>/dev/null || true; }

is_running() {
    local pid
    pid=$(pid_of "$1") && is_alive "$pid" && [ "$(start_time "$pid")" = "$(cat "$STATE/$1.started")" ]
}

launch() {
    local name=$1
    shift
    if is_running "$name"; then return; fi
    echo "Starting $name"
    # Job control gives it a process group of its own, out of reach of this terminal's Ctrl-C.
    set -m
    nohup "$@" >>"$RUN/logs/$name.log" 2>&1 </dev/null &
    set +m
    echo $! >"$RUN/pids/$name.pid"
    start_time $! >"$STATE/$name.started"
}

await() { wait_for "$1" "$(pid_of "$1")" "$RUN/logs/$1.log" "$2" "$(port_of "$1")"; }

load_settings() {
    if [ ! -f "$STATE/keys" ]; then
        echo "FIRST_PORT=$(free_ports_from 19000)" >"$STATE/keys"
        for key in HONGYAN_{MASTER,ADMIN,SUPPORT,LIMITER}_KEY PGPASSWORD {PRIMARY,BACKUP}_WEBHOOK_SECRET; do
            echo "$key=$(random_key)" >>"$STATE/keys"
        done
    fi
    set -a
    # shellcheck source=/dev/null
    . "$STATE/keys"
    HONGYAN_ADDR=$(address_of gateway-1 1)
    HONGYAN_DATABASE_URL=postgres://hongyan:$PGPASSWORD@$(address_of postgres)/postgres
    HONGYAN_REDIS_URL=redis://$(address_of redis)
    HONGYAN_KAFKA_BROKERS=$(address_of kafka)
    HONGYAN_LIMITER_URL=http://$(address_of limiter 1)
    set +a
    export HONGYAN_LIMITER_URL
    export PRIMARY_KEY_ID=primary-key-id PRIMARY_KEY_SECRET=primary-key-secret
    export BACKUP_KEY_ID=backup-key-id BACKUP_KEY_SECRET=backup-key-secret
    PRIMARY_ENDPOINT=http://$(address_of vendor-sim 1) BACKUP_ENDPOINT=http://$(address_of vendor-sim 2)
    export PRIMARY_ENDPOINT BACKUP_ENDPOINT
}

launch_service() {
    local name=$1 own
    own=$(address_of "$name" 1)
    if [ "$name" = vendor-sim ]; then
        launch "$name" "$BINARIES/hongyan-vendor-sim" --catalog "$ROOT/examples/catalog.toml" \
            --listen "$(address_of "$name")" --follow "$HONGYAN_ADDR" \
            --webhooks "http://$(address_of receipt-callback 1)"
    else
        # Each reads the one of these three that is its own.
        HONGYAN_GRPC_LISTEN=$own HONGYAN_LIMITER_LISTEN=$own HONGYAN_WEBHOOK_LISTEN=$own \
            HONGYAN_HTTP_LISTEN=$(address_of "$name") launch "$name" "$BINARIES/hongyan-${name%-[0-9]}"
    fi
}

# A service is ready without its limiter or Kafka, but `up` promises the whole cluster.
await_whole() {
    local deadline=$((SECONDS + 60))
    while curl -s --noproxy '*' "http://$(address_of "$1")/healthz" | grep -Eq '"(kafka|limiter|redis|postgres)"'; do
        ((SECONDS < deadline)) || fail "$1 cannot reach all that it needs; its log is $RUN/logs/$1.log"
        sleep 0.2
    done
}

up() {
    umask 077
    mkdir -p "$STATE" "$RUN/pids" "$RUN/logs"
    load_settings
    for name in "${STORES[@]}"; do launch "$name" "$LOCAL/server.sh" "$name" "$STATE/$name" "$(port_of "$name")"; done
    for name in "${STORES[@]}"; do await "$name" "$name"; done
    for name in "${SERVICES[@]}"; do launch_service "$name"; done
    await vendor-sim port
    for name in "${SERVICES[@]:1}"; do await "$name" http && await_whole "$name"; done

    if [ ! -s "$STATE/api-key" ]; then
        "$BINARIES/hongyan" apply --yes -f "$ROOT/examples/catalog.toml" >/dev/null
        "$BINARIES/hongyan" keys create demo --label "make up" >"$STATE/api-key" 2>/dev/null
    fi
    cat >"$RUN/env" <<VARIABLES
HONGYAN_ADDR=$HONGYAN_ADDR
HONGYAN_ADDR_2=$(address_of gateway-2 1)
HONGYAN_HTTP_URL=http://$(address_of gateway-1)
HONGYAN_API_KEY=$(cat "$STATE/api-key")
HONGYAN_ADMIN_KEY=$HONGYAN_ADMIN_KEY
HONGYAN_SUPPORT_KEY=$HONGYAN_SUPPORT_KEY
HONGYAN_METRICS_ADDRS=$(for name in "${SERVICES[@]:1}"; do address_of "$name"; done | paste -sd,)
HONGYAN_SIM_URL=http://$(address_of vendor-sim)
HONGYAN_DATABASE_URL=$HONGYAN_DATABASE_URL
HONGYAN_REDIS_URL=$HONGYAN_REDIS_URL
HONGYAN_KAFKA_BROKERS=$HONGYAN_KAFKA_BROKERS
VARIABLES
    cat <<HINT
The cluster is up, with simulated vendors. Its logs are in ${RUN#"$PWD"/}/logs,
and its console is at http://$(address_of gateway-1)/console. Try:

  export \$(cat ${RUN#"$PWD"/}/env)
  $BINARIES/hongyan send 13800138000 login_code code=482913 --wait
HINT
}

# Usage: stop SIGNAL NAME...
stop() {
    local signal=$1 name deadline=$((SECONDS + 40))
    shift
    for name in "$@"; do
        if is_running "$name"; then
            echo "Stopping $name"
            kill "-$signal" "$(pid_of "$name")" || true
            kill -CONT "$(pid_of "$name")" 2>/dev/null || true
        fi
    done
    for name in "$@"; do
        while is_running "$name"; do
            if ((SECONDS > deadline)); then kill -KILL "$(pid_of "$name")" || true; fi
            sleep 0.1
        done
        rm -f "$RUN/pids/$name.pid"
    done
}

case ${1:-} in
    up) BINARIES=$2 && up ;;
    down)
        # The workers go first, while the vendors and the database can still hear them out.
        stop TERM "${SERVICES[@]:3}"
        stop TERM "${SERVICES[@]:0:3}" redis kafka
        stop INT postgres ;;
    *) fail "Usage: cluster.sh up BINARIES | down" ;;
esac
