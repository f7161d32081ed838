#!/bin/bash
# For seeded random opensm.conf files, `apply` and OpenSM leave the same tables in two fabrics.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

SEEDS=${SEEDS:-100}
SIDE_BY_SIDE=5

# Of both kinds of switch port, one that is down, an enhanced port 0, and an adapter on each switch.
all_tables() {
    local port query
    for port in '0 1' '0 3' '0 4' '0,3 2' '0,3 0' 0,1 0,3,2; do
        for query in vlarb sl2vl; do
            # shellcheck disable=SC2086 # a route and a port
            on_sim timeout 60 smpquery $query -D $port
        done
    done
}

bring_up() {
    start_ibsim fabric.net
    start_opensm -F "$1"
}

# OpenSM takes seconds to end by itself, and ibsim may not outlive a client that is killed.
tear_down() {
    kill -KILL "$OPENSM_PID" "$IBSIM_PID"
}

has_swept_twice() {
    (($(grep -c 'SUBNET UP' "$OPENSM_LOG") >= 2))
}

compare_seed() {
    mkdir "$1"
    "$TOOLS/random_config" "$1" "$1" 0
    bring_up "$1/opensm.conf"
    # OpenSM fits switch ports' tables to max_op_vls only in its next heavy sweep.
    kill -HUP "$OPENSM_PID"
    wait_until has_swept_twice
    all_tables >"$1/opensm"
    tear_down

    # The links get the same lanes, and no table.
    { cat "$1/opensm.conf" && printf '\nqos FALSE\n'; } >"$1/without-qos.conf"
    bring_up "$1/without-qos.conf"
    # Random tables stall lanes, and ibsim drops VLHighLimit.
    expect_status 0 sim_ibqos -F "$1/opensm.conf" -Y /dev/null --partitions /dev/null --state-dir "$1/state" apply --force
    all_tables | diff -u "$1/opensm" - || fail "seed $1:"$'\n'"$(<"$1/opensm.conf")"
    tear_down
    cksum <"$1/opensm" >"$1/done"
}

test_apply_programs_what_opensm_would() {
    local lane seed lanes=()
    sed 's/^Switch.*"leaf-b"/& # "leaf-b" enhanced port 0 lid 0 lmc 0/' "$FABRICS/two-switch.net" >fabric.net
    for ((lane = 1; lane <= SIDE_BY_SIDE; lane++)); do
        for ((seed = lane; seed <= SEEDS; seed += SIDE_BY_SIDE)); do
            compare_seed "$seed"
        done &
        lanes+=($!)
        stop_at_end $!
    done
    for lane in "${lanes[@]}"; do
        wait "$lane"
    done
    (($(sort -u ./*/done | wc -l) > SEEDS / 2)) || fail 'the files gave too few different tables'
}

test_a_dropped_policy_stops_apply_only_if_it_has_scopes() {
    local apply=(ibqos --topology "$FABRICS/two-switch.net" -F opensm.conf -Y policy batch script)
    printf '%s\n' 'qos TRUE' 'qos_vlarb_low 0:64,1:64' 'qos_sl2vl 0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0' >opensm.conf
    printf '%s\n' 'set ca low 0:128,1:64' push apply >script
    printf '%s\n' '# no vlarb-scope yet' qos-ulps 'defualt : 0' end-qos-ulps >policy
    expect_status 0 "${apply[@]}"
    expect_contains "$OUTPUT" 'push 2 verified'
    printf '%s\n' qos-setup vlarb-tables vlarb-scop end-vlarb-scope end-vlarb-tables end-qos-setup >>policy
    expect_status 1 "${apply[@]}"
    expect_contains "$OUTPUT" 'the files have errors'
}

run_tests
