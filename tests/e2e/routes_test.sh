#!/bin/bash
# `check --routes` against ibdmchk, on fabrics that OpenSM's engines and ours have routed.
# SEEDS=17 or SEEDS=1:200 picks the random fabrics.
# shellcheck source=tests/e2e/master.sh
. "$(dirname "$0")/master.sh"
# shellcheck source=tests/e2e/ibdmchk.sh
. "$(dirname "$0")/ibdmchk.sh"

ALL_ON_VL0=0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0

# usage: start_net KIND NUMBER NUMBER
start_net() {
    "$TOOLS/small_net" "$@" >fabric.net
    start_ibsim fabric.net
}

start_torus() {
    cp "$FABRICS"/torus/* .
    start_ibsim torus5x5.net
}

stop_fabric() {
    stop_process "$OPENSM_PID" KILL
    stop_process "$IBSIM_PID" KILL
}

# usage: our_verdict [OPTION...]    In ibdmchk_verdict's words; the JSON stays in report.json.
our_verdict() {
    sim_ibqos --read-only "$@" check --routes --json >report.json 2>report.log || true
    jq -e .routes.complete report.json >/dev/null || fail "incomplete: $(<report.log)"
    jq -r '.findings | if any(.rule == "unreachable" and .severity == "error") then "unreachable"
        elif any(.rule == "credit-loop") then "credit-loop" else "clean" end' report.json
}

# usage: expect_both VERDICT [OPTION...]
expect_both() {
    expect_equal "$(ibdmchk_verdict "${SLS:-sa}")" "$1" "ibdmchk's verdict"
    expect_equal "$(our_verdict "${@:2}")" "$1" 'our verdict'
}

expect_sls_from() {
    expect_equal "$(jq -r .routes.sls_from report.json)" "$1" 'the source of SLs'
}

expect_no_route_finding() {
    expect_equal "$(jq -r '.findings[] | select(.rule == "unreachable") | .message' report.json)" ''
}

# usage: batch_of OPTIONS COMMAND...
batch_of() {
    # shellcheck disable=SC2086 # several words, or none
    printf '%s\n' "${@:2}" | sim_ibqos $1 batch
}

test_a_ring_has_a_loop_under_minhop_and_none_under_ours() {
    start_net ring 5 2
    opensm_once -R minhop
    SLS=flat expect_both credit-loop
    expect_status 1 sim_ibqos check --routes
    expect_contains "$OUTPUT" 'sw0/P1 VL0 -> sw1/P1 VL0 -> sw2/P1 VL0 -> sw3/P1 VL0 -> sw4/P1 VL0 ->'
    expect_contains "$OUTPUT" '90 paths followed, 2 credit loops'
    start_sm -F /dev/null
    expect_both clean
}

top_switches() {
    local name=spine
    ! grep -q core fabric.net || name=core
    on_sim ibswitches | awk -v name="\"$name" 'index($0, name) { print $3 }'
}

test_fat_trees_are_clean_under_each_engine() {
    local net engine
    for net in 'two-levels 4 2' 'three-levels 4 2'; do
        for engine in minhop 'updn -a roots' ftree 'minhop --lmc 2'; do
            # shellcheck disable=SC2086 # several words
            start_net $net
            top_switches >roots
            # shellcheck disable=SC2086
            start_opensm -R $engine
            expect_contains "$(<"$OPENSM_LOG")" "${engine%% *} tables configured"
            expect_both clean
            expect_no_route_finding
            expect_sls_from in-use
            stop_fabric
        done
    done
}

test_missing_paths_are_counted_as_ibdmchk_counts_them() {
    start_torus
    opensm_once -R updn --lmc 1
    ibsim_say 'Unlink "sw-2-2"[1]'
    SLS=flat expect_both unreachable
    local counts
    counts=$(sed -n 's/.*Found \([0-9]*\) missing paths out of:\([0-9]*\).*/\1 \2/p' ibdmchk/log)
    expect_equal "$(jq -r '[(.findings[] | select(.severity == "error" and .rule == "unreachable")
        | .message | split(" ")[0]), .routes.paths] | join(" ")' report.json)" "$counts"
}

test_a_torus_is_clean_by_its_file_and_by_the_sa() {
    start_torus
    start_opensm -F opensm.conf
    expect_both clean -F opensm.conf
    expect_sls_from torus
    expect_equal "$(our_verdict -F /dev/null)" clean
    expect_sls_from sa
}

test_a_dead_switch_makes_a_torus_loop_on_two_vls_but_not_on_four() {
    local code_and_verdict
    for code_and_verdict in '2 credit-loop' '3 clean'; do
        start_torus
        ibsim_say 'Unlink "sw-2-2"'
        echo "max_op_vls ${code_and_verdict% *}" >>opensm.conf
        start_opensm -F opensm.conf
        expect_both "${code_and_verdict#* }" -F opensm.conf
        stop_fabric
    done
}

test_a_torus_whose_sm_runs_another_engine_is_not_judged_by_the_file() {
    start_torus
    start_opensm -R minhop
    expect_both credit-loop -F opensm.conf
    expect_sls_from sa
}

test_flattening_a_torus_is_refused_and_undone() {
    start_torus
    start_opensm -F opensm.conf
    local edit="set swe sl2vl $ALL_ON_VL0 --allow-deadlock"
    expect_status 1 batch_of '-F opensm.conf' "$edit" push
    expect_contains "$OUTPUT" 'not pushed'
    expect_contains "$OUTPUT" 'credit loop of 5 links'
    expect_both clean
    expect_status 0 batch_of '-F opensm.conf' "$edit" 'push --force'
    expect_both credit-loop -F opensm.conf
    expect_status 0 sim_ibqos -F opensm.conf undo
    expect_both clean
}

# No file tells ibqos of the engine, so only the SA's answers can.
test_layers_are_learnt_from_the_sa_and_must_not_be_merged() {
    local engine
    for engine in lash dfsssp; do
        start_net ring 7 2
        echo "routing_engine $engine" >hidden.conf
        start_opensm -Q -F hidden.conf
        expect_both clean -F /dev/null
        expect_sls_from sa
        echo "qos_sl2vl $ALL_ON_VL0" >merged.conf
        expect_status 1 sim_ibqos -Q -F merged.conf apply
        expect_contains "$OUTPUT" 'credit loop of 7 links'
        expect_status 0 sim_ibqos -Q -F merged.conf apply --force
        expect_both credit-loop
        stop_fabric
    done
}

# Every host joins the broadcast group.
test_multicast_tables_are_read() {
    start_net ring 5 1
    start_opensm -R updn
    local host
    for host in h0 h1 h2 h3 h4; do SIM_HOST=$host on_sim "$TOOLS/master_probe" join >/dev/null; done
    wait_until has_multicast_routes
    expect_equal "$(our_verdict)" "$(ibdmchk_verdict sa)"
    expect_contains "$(<report.json)" 'Multicast was taken to use SL0'
}

has_multicast_routes() {
    ibdmchk_verdict sa >/dev/null
    (($(grep -c '^0xC000' ibdmchk/mcfdbs) == 5))
}

each_seed() {
    local seeds=${SEEDS:-$1}
    seq "${seeds%:*}" "${seeds#*:}"
}

# usage: expect_agreement WHAT [OPTION...]
expect_agreement() {
    local theirs
    theirs=$(ibdmchk_verdict sa)
    expect_equal "$(our_verdict "${@:2}")" "$theirs" "our verdict on $1"
    echo "$1: $theirs"
}

test_random_graphs_agree() {
    local seed engines=(minhop lash dfsssp updn nue) engine
    for seed in $(each_seed 1:6); do
        engine=${engines[seed % ${#engines[@]}]}
        start_net irregular "$seed" $((8 + seed % 9))
        start_opensm -Q -R "$engine"
        expect_agreement "graph $seed under $engine"
        stop_fabric
    done
}

test_random_tori_agree() {
    local seed
    for seed in $(each_seed 10:12); do
        "$TOOLS/random_torus" net "$seed" >fabric.net
        "$TOOLS/random_torus" config "$seed" >torus.conf
        printf '%s\n' 'qos TRUE' 'routing_engine torus-2QoS' "torus_config $PWD/torus.conf" \
            "max_op_vls $((2 + seed % 3))" >opensm.conf
        start_ibsim fabric.net
        start_opensm -F opensm.conf
        expect_agreement "torus $seed" -F opensm.conf
        stop_fabric
    done
}

run_tests
