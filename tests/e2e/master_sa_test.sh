#!/bin/bash
# The SA and the P_Key tables against real OpenSM's. FIRST_SEED, SEEDS and QUERIES widen it.
# shellcheck source=tests/e2e/master.sh
. "$(dirname "$0")/master.sh"

SELECTORS=('' '' '--mtu 0x83' '--mtu 0x44' '--mtu 0x03' '--rate 0x43' '--rate 0x03' '--rate 0x87'
    '--pkt_lifetime 0x4a' '--reversible 1')

gid_of() {
    printf 'fe80::%x:%x' $(($1 >> 16)) $(($1 & 0xffff))
}

# usage: ask_path NUMBER SOURCE DESTINATION PKEY SERVICE_ID QOS_CLASS SL
ask_path() {
    local flags record
    read -r -a flags <<<"--sgid $(gid_of "$2") --dgid $(gid_of "$3") ${SELECTORS[$1 % 10]}"
    [[ $4 == - ]] || flags+=(--pkey "$4")
    [[ $5 == - ]] || flags+=(--service_id "$5")
    [[ $6 == - ]] || flags+=(--qos_class "$6")
    [[ $7 == - ]] || flags+=(--sl "$7")
    record=$(on_sim saquery -t 20000 PR "${flags[@]}" 2>saquery.log) || fail "$(<saquery.log)"
    echo "path ${flags[*]}: $(sed -nE 's/^\s*(sl|mtu|rate|pkey|pkt_life|num_path_revers)\.+/\1=/p' \
        <<<"$record" | paste -sd' ')"
}

# OpenSM then may leave slot 0 empty, and hides groups from full members. ibqos does neither.
has_both_pkeys() {
    grep -q '^allow_both_pkeys TRUE' opensm.conf
}

slots() {
    if has_both_pkeys; then
        sed -n '1s/ /\n/gp' | sort | paste -sd' '
    else
        sed -n 1p
    fi
}

# All that a host can find out; the two number their LIDs differently.
observe() {
    local number=0 query route
    while read -r -a query; do
        ask_path $((number++)) "${query[@]}"
    done <queries
    for route in '0 0' '0 1' '0 2' '0,1 1' '0,2 1' '0,3 0' '0,3 1' '0,3,1 1' '0,3,2 1'; do
        # shellcheck disable=SC2086 # a route and a port
        echo "keys $route: $(on_sim smpquery -D pkeys $route 2>/dev/null | slots)"
    done
    ! has_both_pkeys || return 0
    SIM_HOST=oss01 on_sim saquery -t 20000 MCMR --mgid ff12:401b:ffff::ffff:ffff 2>saquery.log |
        sed /mlid/d
}

answer_with_both() {
    start_ibsim mixed.net
    start_opensm -F opensm.conf -Y qos-policy.conf -Ppartitions.conf
    observe >theirs
    stop_process "$OPENSM_PID" KILL
    stop_process "$IBSIM_PID" KILL

    start_ibsim mixed.net
    start_sm -F opensm.conf -Y qos-policy.conf --partitions partitions.conf
    observe >ours
    stop_process "$SM_PID"
    stop_process "$IBSIM_PID" KILL
}

test_random_files_get_opensms_answers() {
    local seed
    sed -E 's/^\[3\].*/& # "x" lid 0 4xEDR/; /"gpu0[12]"\[1\]|"leaf-a"\[[12]\]/s/$/ # "x" lid 0 4xHDR/
        /"oss01"\[1\]|"leaf-b"\[1\]/s/$/ # "x" lid 0 4xQDR/' "$FABRICS/two-switch.net" >mixed.net
    for seed in $(seq "${FIRST_SEED:-101}" "${SEEDS:-107}"); do
        "$TOOLS/random_config" "$seed" . "${QUERIES:-20}" >queries
        answer_with_both
        diff theirs ours >&2 || fail "seed $seed: OpenSM (<) and ibqos (>) differ for:
$(cat ./*.conf)"
        cat ours >>all
    done
    echo "$(grep -c ^path all) answers agree, $(grep -c '^path.*: $' all) of them no path"
    (($(grep -o ' sl=0x.' all | sort -u | wc -l) > 6 && $(grep -c ': $' all) > 0)) ||
        fail 'the answers are too alike to prove anything'
}

# ibsim cuts a table off within its third path, so -d1 leaves paths to the tests under the kernel.
test_osmtest_accepts_the_sa() {
    start_ibsim "$FABRICS/two-switch.net"
    start_sm
    local flow
    for flow in c v; do
        SIM_HOST=gpu01 expect_status 0 on_sim osmtest -f "$flow" -d1 -t 20000 -i inventory -l osmtest.log
        expect_contains "$OUTPUT" PASS
    done
    expect_equal "$(grep -c DEFINE_LINK inventory)" 10
}

# Answers that fit into one packet.
records_of_one_node() {
    local host leaf
    host=$(SIM_HOST=gpu02 on_sim smpquery -D portinfo 0 | sed -n 's/^Lid:\.*//p')
    leaf=$(on_sim smpquery -D portinfo 0 | sed -n 's/^Lid:\.*//p')
    on_sim saquery -t 20000 LR "$host"
    on_sim saquery -t 20000 GIR "$host/0"
    on_sim saquery -t 20000 --smkey 1 PKTR "$host/1/0"
    on_sim saquery -t 20000 SWIR "$leaf" | grep -i 'lid\|cap\|LinearFdbTop'
    on_sim saquery -t 20000 LFTR "$leaf/0" | sed -n 1,12p
    on_sim saquery -t 20000 SMIR | grep -v ActCount
}

test_records_read_as_opensms_do() {
    start_ibsim "$FABRICS/two-switch.net"
    echo 'all=0x7fff : ALL=full; a=0x10 : ALL_CAS;' >partitions
    start_opensm -Ppartitions
    records_of_one_node >theirs
    stop_process "$OPENSM_PID"
    start_sm --partitions partitions
    records_of_one_node >ours
    expect_equal "$(grep -ci 'Record dump' ours)" 5
    diff theirs ours
}

run_tests
