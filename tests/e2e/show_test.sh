#!/bin/bash
# `show` and `batch` on ibsim, against what OpenSM programmed and smpquery reads.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

bring_up() {
    start_ibsim "$FABRICS/two-switch.net"
    cat >opensm.conf <<'END'
qos TRUE
qos_swe_vlarb_low 0:64,1:192
qos_ca_vlarb_low 0:10,1:20,2:30
qos_sl2vl 0,1,0,1,0,1,0,1,15,15,15,15,15,15,15,15
END
    opensm_once -F opensm.conf
}

test_topology_is_what_was_cabled() {
    bring_up
    expect_contains "$(sim_ibqos show)" '2 switches, 4 hosts'
    expect_equal "$(sim_ibqos show --json | jq -c '.nodes[] | select(.name == "leaf-a") |
        [.ports[] | select(.port > 0) | [.port, .state, .peer.node]]')" \
        '[[1,"Active","gpu01"],[2,"Active","gpu02"],[3,"Active","leaf-b"],[4,"Down",null]]'
}

test_tables_are_those_of_smpquery() {
    bring_up
    expect_equal "$(vlarb_of low -D 0 3)" 0:64,1:192,0:0,0:0,0:0,0:0,0:0,0:0
    expect_equal "$(sim_ibqos --json show leaf-a/P3 | jq -c '.ports[0] | [.low, .sl2vl]')" \
        '["0:64,1:192",[{"inputs":[0,1,2,3,4],"vls":"0,1,0,1,0,1,0,1,15,15,15,15,15,15,15,15"}]]'
    expect_equal "$(sim_ibqos show ca --json | jq -c '[.ports[].low] | [length, unique]')" \
        '[4,["0:10,1:20,2:30"]]'
}

test_rows_that_depend_on_the_input_are_told_apart() {
    cp "$FABRICS"/torus/* .
    export SIM_HOST=h-0-0
    start_ibsim torus5x5.net
    opensm_once -F opensm.conf
    expect_contains "$(sim_ibqos show sw-1-1/P1 --json | jq -c '.ports[0].sl2vl')" \
        '{"inputs":[3,4],"vls":"2,3,2,3,2,3,2,3,6,7,6,7,6,7,6,7"}'
}

test_a_node_that_does_not_answer_is_not_shown_as_zero() {
    bring_up
    ibsim_say 'Error "oss01"[1] 100 24'
    expect_status 1 sim_ibqos show oss01
    expect_contains "$OUTPUT" 'not read'
    expect_lacks "$OUTPUT" '0:0'
    ibsim_say 'Error "oss01"[1] 100'
    expect_contains "$(sim_ibqos show 2>&1)" 'nothing answers behind leaf-b/P1'
}

test_a_discovery_that_gets_stuck_is_made_again() {
    bring_up
    # The first discovery process stops itself before main(), as one that waits for ever would.
    cat >stuck.c <<'END'
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
__attribute__((constructor)) static void stick(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "--discovery-process") && !mkdir("stuck-once", 0700))
        raise(SIGSTOP);
}
END
    cc -shared -fPIC -o stuck.so stuck.c
    expect_contains "$(on_sim env "LD_PRELOAD=$PRELOAD $PWD/stuck.so" "$IBQOS" show)" '4 hosts'
    [[ -d stuck-once ]] || fail 'no discovery got stuck'
}

test_name_map_names_the_nodes() {
    bring_up
    printf '# racks\r\n0xaa0000\t"rack 1/top"\r\n' >names
    expect_contains "$(sim_ibqos --node-name-map names show 'rack 1/top/P3')" 'rack 1/top/P3'
    printf '\n0xaa0000 "open\n' >names
    expect_status 2 sim_ibqos --node-name-map names show
    expect_contains "$OUTPUT" 'names:2: the name has no closing quote'
}

test_batch_answers_each_line_as_it_comes() {
    bring_up
    coproc BATCH { sim_ibqos batch; }
    local line
    echo 'show gpu1' >&"${BATCH[1]}"
    read -r line <&"${BATCH[0]}"
    expect_equal "$line" 'error: no node is named "gpu1"; did you mean gpu01?'
    stop_process "$IBSIM_PID" KILL
    echo 'show gpu01' >&"${BATCH[1]}"
    while read -r line <&"${BATCH[0]}" && [[ $line != ok* && $line != error* ]]; do :; done
    expect_contains "$line" 'error: ibsim0 port 0 is gone'
}

run_tests
