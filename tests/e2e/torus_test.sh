#!/bin/bash
# torus-2QoS as master, on seeded tori with shuffled ports and failures: beside real OpenSM on a twin
# of each fabric, and before ibdmchk. SEEDS=first:last plays others, and prints how each went.
# shellcheck source=tests/e2e/master.sh
. "$(dirname "$0")/master.sh"
# shellcheck source=tests/e2e/ibdmchk.sh
. "$(dirname "$0")/ibdmchk.sh"

SOME_SEEDS='1 3 5 6 52 60'

write_settings() {
    printf '%s\n' 'routing_engine torus-2QoS,no_fallback' "torus_config $PWD/torus.conf" 'qos TRUE' \
        'qos_vlarb_high 0:0' 'qos_vlarb_low 0:16,1:48' \
        'qos_swe_vlarb_low 0:16,1:16,2:16,3:16,4:48,5:48,6:48,7:48' "$@" >opensm.conf
}

# The files of dump_routes in a form that does not depend on LIDs. A route is told by the node that it
# leads to, since the choice among parallel cables depends on the order in which switches are taken.
tables_by_guid() {
    awk '
        function number(hex, digit, value) {
            sub(/^0x/, "", hex)
            for (digit = 1; digit <= length(hex); digit++)
                value = 16 * value + index("0123456789ABCDEF", toupper(substr(hex, digit, 1))) - 1
            return value
        }
        FILENAME == "subnet.lst" {
            node = "0x" substr($5, 10)
            owner[number(substr($11, 5))] = node
            beyond[node, number(substr($12, 4))] = "0x" substr($18, 10)
        }
        /Switch 0x/ { here = $NF; next }
        FILENAME == "fdbs" { print "route", here, owner[number($1)], beyond[here, $3 + 0] }
        FILENAME == "mcfdbs" { print "tree", here, $0 }
        FILENAME == "sl2vl" { print "row", $0 }
        FILENAME == "psl" { print "sl", $1, owner[$2], $3 }
    ' subnet.lst fdbs mcfdbs sl2vl psl | sort
}

# Three hosts that can be reached, spread over the file.
choose_members() {
    mapfile -t MEMBERS < <(on_sim ibhosts 2>/dev/null | grep -o '"[^"]*"' | tr -d '"' | sort |
        awk '{ at[NR] = $0 } END { print at[1]; print at[int(NR * 0.4) + 1]; print at[NR] }' | uniq)
}

# What dump_routes leaves out: adapters' own SL2VL and their SL to the SA, and the weights.
describe_members() {
    local host
    for host in "${MEMBERS[@]}"; do
        SIM_HOST=$host on_sim smpquery -D portinfo 0 | grep SMSL
        SIM_HOST=$host on_sim smpquery -D sl2vl 0 | grep -v '^#'
        SIM_HOST=$host vlarb_of low -D 0
        SIM_HOST=$host vlarb_of low -D 0,1 "$(SIM_HOST=$host on_sim smpquery -D nodeinfo 0,1 |
            sed -n 's/^LocalPort:\.*//p')"
    done 2>/dev/null
}

join_members() {
    local host
    for host in "${MEMBERS[@]}"; do
        SIM_HOST=$host on_sim "$TOOLS/master_probe" join >join.out 2>&1 || fail "$host: $(<join.out)"
    done
}

tables_agree() {
    use_ibsim "$THEIRS"
    mkdir -p dump
    (cd dump && on_sim "$TOOLS/dump_routes" sa >/dev/null && tables_by_guid && describe_members) >theirs
    use_ibsim "$OURS"
    expect_equal "$(ibdmchk_verdict sa)" clean "ibdmchk's verdict"
    (cd ibdmchk && tables_by_guid && describe_members) >ours
    diff theirs ours >differences
}

compare_with_opensm() {
    choose_members
    join_members
    use_ibsim "$THEIRS"
    join_members
    # Both write a tree after they have answered the join, so a first look may be early.
    tables_agree || tables_agree || fail "$(head -n 20 differences)"
    local kind
    for kind in route row sl tree SMSL; do
        grep -q "^$kind" ours || fail "no $kind was compared"
    done
}

# The manual has each refusal in its own words, with ... for names and numbers.
expect_listed_refusal() {
    local listed
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    while read -r listed; do
        # shellcheck disable=SC2053 # a pattern
        [[ $1 != *${listed//.../*}* ]] || return 0
    done < <(sed -n '/^### Refusals/,/^##* [^R]/s/^| `\([^`]*\)` |.*/\1/p' "$ROOT/docs/master.md")
    fail "the manual does not list: $1"
}

# Sets $OPENSM_DID: refuse, route, or lose switches that it has failed to place.
let_opensm_try() {
    start_ibsim torus.net
    THEIRS=$IBSIM_SOCKNAME
    prepare_opensm -F opensm.conf
    "${OPENSM[@]}" -F opensm.conf >"$OPENSM_LOG.out" 2>&1 </dev/null &
    stop_at_end $!
    disown
    wait_until grep -qE 'torus-2QoS tables configured|cannot build (fwd|lid)' "$OPENSM_LOG"
    OPENSM_DID=refuse
    grep -q 'tables configured' "$OPENSM_LOG" || return 0
    OPENSM_DID=route
    ! grep -q 'non-torus fabric port' "$OPENSM_LOG" || OPENSM_DID='lose switches'
    wait_until grep -q 'SUBNET UP' "$OPENSM_LOG"
}

# Sets $REFUSAL, which is empty if it has routed.
let_ibqos_try() {
    start_ibsim torus.net
    OURS=$IBSIM_SOCKNAME
    SM_READY='routed by\|refuses to route' start_sm -F opensm.conf
    REFUSAL=$(sed -n 's/.*refuses to route: //p' sm.log)
}

play_seed() {
    "$TOOLS/random_torus" net "$SEED" >torus.net
    "$TOOLS/random_torus" config "$SEED" >torus.conf
    write_settings "max_op_vls $((SEED % 5 == 0 ? 2 + SEED / 5 % 2 : 5))"
    let_opensm_try
    let_ibqos_try
    if [[ $REFUSAL ]]; then
        expect_listed_refusal "$REFUSAL"
        echo "seed $SEED: refused; OpenSM would $OPENSM_DID: $REFUSAL"
    elif [[ $OPENSM_DID == route ]]; then
        compare_with_opensm
        echo "seed $SEED: equal in $(wc -l <ours) lines"
    else
        grep -q 'non-torus fabric port' "$OPENSM_LOG" ||
            fail "OpenSM alone refuses: $(grep ERR "$OPENSM_LOG")"
        choose_members
        join_members
        expect_equal "$(ibdmchk_verdict sa)" clean "ibdmchk's verdict"
        echo "seed $SEED: routed whole; OpenSM cannot place every switch, and would $OPENSM_DID"
    fi
}

test_seeded_tori_are_routed_as_by_opensm_or_refused() {
    local status failed=
    for SEED in $(if [[ ${SEEDS:-} ]]; then seq "${SEEDS%:*}" "${SEEDS#*:}"; else echo "$SOME_SEEDS"; fi); do
        set +e
        (run_case play_seed)
        status=$?
        set -e
        ((status == 0)) || { failed+=" $SEED" && echo "seed $SEED: failed"; }
    done
    [[ ! $failed ]] || fail "seeds$failed"
}

verdict_is() {
    [[ $(ibdmchk_verdict sa "$2" 2>/dev/null) == "$1" ]]
}

path_sls() {
    (cd ibdmchk && tables_by_guid | grep ^sl)
}

test_a_running_torus_loses_a_link_and_a_switch_and_keeps_its_sls() {
    export SIM_HOST=h-0-0
    cp "$FABRICS/torus/torus-2QoS.conf" torus.conf
    write_settings
    start_ibsim "$FABRICS/torus/torus5x5.net"
    start_sm -F opensm.conf
    choose_members
    join_members
    expect_equal "$(ibdmchk_verdict flat)" credit-loop 'the verdict without dateline bits'
    expect_equal "$(ibdmchk_verdict sa)" clean
    path_sls >before
    ibsim_say 'Unlink "sw-1-4"[1]'
    ibsim_say 'Unlink "sw-3-2"'
    wait_until grep -q 'sw-3-1/P3 went down' sm.log
    wait_until verdict_is clean 8
    expect_equal "$(ibdmchk_verdict sa)" clean
    path_sls >after
    expect_equal "$(wc -l <after) $(comm -13 before after)" '576 ' 'the paths, and the changed ones'
    expect_lacks "$(<sm.log)" refuses
}

test_the_fallback_has_no_credit_loop_under_the_toruss_sls() {
    export SIM_HOST=h-0-0
    cp "$FABRICS/torus/torus-2QoS.conf" torus.conf
    write_settings 'max_op_vls 2'
    sed -i s/,no_fallback// opensm.conf
    start_ibsim "$FABRICS/torus/torus5x5.net"
    start_sm -F opensm.conf
    choose_members
    join_members
    ibsim_say 'Unlink "sw-3-2"'
    wait_until grep -q 'could deadlock on the 2 VLs.*falling back to updn' sm.log
    wait_until verdict_is clean 8
    expect_equal "$(ibdmchk_verdict sa)" clean
    expect_status 0 sim_ibqos -F opensm.conf check --routes
    expect_contains "$OUTPUT" '552 paths followed, no credit loop'
}

test_a_topology_is_routed_as_its_opensm_conf_says() {
    local options=(--topology "$FABRICS/torus/torus5x5.net" -F opensm.conf)
    "$TOOLS/random_torus" net 4 3 5 1 >torus.net
    "$TOOLS/random_torus" config 4 3 5 1 >torus.conf
    write_settings
    expect_status 0 ibqos --topology torus.net -F opensm.conf sm --once
    expect_contains "$OUTPUT" 'routed by torus-2QoS'
    expect_status 1 ibqos "${options[@]}" sm --once
    expect_contains "$OUTPUT" 'no route was written'
    sed -i s/,no_fallback// opensm.conf
    expect_status 0 ibqos "${options[@]}" sm --once
    expect_contains "$OUTPUT" 'routed by updn as fallback'
}

run_tests
