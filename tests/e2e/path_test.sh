#!/usr/bin/env bash
# `path` against real OpenSM's SA. SEEDS and QUERIES widen the random comparison.
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

FILES=(-F opensm.conf -Y qos-policy.conf)
declare -A NODES=([0xc00011]=gpu01 [0xc00021]=gpu02 [0xc00031]=oss01 [0xc00041]=mds01
    [0xaa0000]=leaf-a [0xbb0000]=leaf-b)

gid_of() {
    printf 'fe80::%x:%x' $(($1 >> 16)) $(($1 & 0xffff))
}

# usage: sa_answer SOURCE DESTINATION PKEY SERVICE_ID QOS_CLASS SL
# Prints "SL PKEY MTU GB/S LIFE", or "none".
sa_answer() {
    local -A field=()
    local flags=(--sgid "$(gid_of "$1")" --dgid "$(gid_of "$2")") name value record
    [[ $3 == - ]] || flags+=(--pkey "$3")
    [[ $4 == - ]] || flags+=(--service_id "$4")
    [[ $5 == - ]] || flags+=(--qos_class "$5")
    [[ $6 == - ]] || flags+=(--sl "$6")
    # The SA tells a port only of paths that its own partitions let it see, so the source asks.
    record=$(SIM_HOST=${NODES[$1]} on_sim saquery -t 20000 PR "${flags[@]}" 2>saquery.log) || fail "saquery: $(<saquery.log)"
    while read -r name value; do
        [[ -z $value ]] || field[$name]=$value
    done <<<"${record//./ }"
    if [[ ! -v field[sl] ]]; then
        echo none
        return
    fi
    local rates=(0 0 2.5 10 30 5 20 40 60 80 120 14 56 112 168 25 100 200 300)
    printf '%d 0x%04x %d %s %d\n' "${field[sl]}" "${field[pkey]}" $((128 << (field[mtu] & 63))) \
        "${rates[field[rate] & 63]}" $((field[pkt_life] & 63))
}

path_line() {
    printf 'path --json %s %s' "$1" "$2"
    [[ $3 == - ]] || printf ' --pkey %s' "$3"
    [[ $4 == - ]] || printf ' --service-id %s' "$4"
    [[ $5 == - ]] || printf ' --qos-class %s' "$5"
    [[ $6 == - ]] || printf ' --sl %s' "$6"
    echo
}

# Both answer each line of the file `queries`, on a fresh fabric with the files in this folder.
compare_with_opensm() {
    local query
    start_ibsim "$FABRICS/two-switch.net"
    start_opensm "${FILES[@]}" -Ppartitions.conf
    while read -r -a query; do sa_answer "${query[@]}"; done <queries >theirs
    while read -r -a query; do path_line "${query[@]}"; done <queries >commands
    { sim_ibqos "${FILES[@]}" --partitions partitions.conf batch commands 2>ibqos.log || true; } |
        grep -vE '^(ok|error)' |
        jq -r 'if .sl == null then "none" else "\(.sl) \(.pkey) \(.mtu) \(.rate_gbps) \(.packet_life)" end' >ours
    stop_process "$OPENSM_PID" KILL
    stop_process "$IBSIM_PID" KILL
    diff <(paste queries theirs) <(paste queries ours) >&2 ||
        fail "$1: OpenSM (<) and ibqos (>) differ for:"$'\n'"$(cat ./*.conf)"
}

test_random_policies_get_opensms_answers() {
    local seed
    for seed in $(seq "${FIRST_SEED:-1}" "${SEEDS:-10}"); do
        "$TOOLS/random_config" "$seed" . "${QUERIES:-20}" >queries
        compare_with_opensm "seed $seed"
        ! grep -qE 'ERR AC0[345]|in error' "$OPENSM_LOG" || fail "OpenSM refuses seed $seed"
        cat theirs >>all
    done
    echo "$(wc -l <all) answers agree, $(grep -c none all) of them no path"
    (($(wc -l <all) >= 200 && $(cut -d' ' -f1 all | sort -u | wc -l) > 10)) ||
        fail 'the answers are too few or too alike to prove anything'
}

# Each of these is one of OpenSM's ways with a faulty file, and shows in the SL.
test_faulty_files_get_opensms_answers() {
    local open='Default=0x7fff, ipoib, sl=6 : ALL=full;\n' ulps='qos-ulps\ndefault : 1\nend-qos-ulps\n'
    local rule='qos-levels\nqos-level\nname: l\nsl: 2\nend-qos-level\nend-qos-levels\nqos-match-rules\nqos-match-rule\nsource: g\nqos-level-name: l\nend-qos-match-rule\nend-qos-match-rules\n'
    local group='port-groups\nport-group\nname: g\n%s\nend-port-group\nend-port-groups\n' i
    # shellcheck disable=SC2059 # the formats are the files
    local pairs=(
        "$(printf "$group" 'port-name: gpu 01/P1')\n$rule$ulps" "$open"
        "$(printf "$group" 'port-name: 0xc00011/P1')\n$rule$ulps" "$open"
        "$(printf "$group" 'port-guid: 060000021')\n$rule$ulps" "$open"
        "$(printf "$group" $'use: two\nlines\nnode-type: ca')\n$rule$ulps" "$open"
        "$(printf "$group" 'node-type: ca')\n${rule/sl: 2/sl: 16}$ulps" "$open"
        "$(printf "$group" 'node-type: ca')\n${rule/name: l/name: qos-level-1}$ulps" "$open"
        "port-groups\nend-port-groups\n$ulps" "$open"
        "\xef\xbb\xbf$ulps" "$open"
        "${ulps/1/1\\nipoib, pkey 5 : 3}" "${open}few=5 : ALL, 0xc00011=full;\n"
        '' "${open}lab=5, sl=3 : all;\n"
        '' "${open}lab=5, sl=3, def=f : A;\nmore=5 : SELF;\n"
        '' "lab, sl=3 : ALL_CAS=full;\nfive=5, sl=19 : ALL=ful1, 0xc00031=full;\n"
    )
    echo 'qos TRUE' >opensm.conf
    printf '0xc00011 0xc00031 %s - - -\n' - 0xffff 0x8005 >queries
    for ((i = 0; i < ${#pairs[@]}; i += 2)); do
        printf '%b' "${pairs[i]}" >qos-policy.conf
        printf '%b' "${pairs[i + 1]}" >partitions.conf
        compare_with_opensm "pair $((i / 2))"
    done
}

test_hops_follow_the_forwarding_tables() {
    cp "$CASES"/qos-setup-is-ignored/*.conf .
    printf 'qos_swe_sl2vl 0,1,3\nqos_swe_vlarb_high 0:0\nqos_swe_vlarb_low 0:32,1:96\n' >>opensm.conf
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once "${FILES[@]}"
    expect_equal "$(sim_ibqos "${FILES[@]}" path --json gpu01 oss01 |
        jq -r '.sl, (.hops[] | "\(.node)/\(.port) \(.vl) \(.state)")' | paste -sd,)" \
        '2,gpu01/1 2 ok,leaf-a/3 3 blocked,leaf-b/1 3 blocked'
    expect_status 0 sim_ibqos "${FILES[@]}" path oss01 gpu01
    expect_contains "$OUTPUT" 'destination disks: gpu01/P1 is not in disks'
    expect_contains "$OUTPUT" 'leaf-b/P3 -> leaf-a/P3   1   75.0%'
}

test_a_torus_path_carries_the_sl_of_the_sa() {
    cp "$FABRICS"/torus/*.conf .
    start_ibsim "$FABRICS/torus/torus5x5.net"
    start_opensm -F opensm.conf
    local lid wanted seen=
    for lid in 9 20 37 50; do
        wanted=$(on_sim saquery -t 20000 PR --slid 3 --dlid $lid | sed -n 's/^[[:space:]]*sl\.\.*//p')
        expect_equal "$(sim_ibqos -F opensm.conf path --json lid:3 lid:$lid | jq .sl)" $((wanted))
        seen+=$((wanted))
    done
    [[ $seen == *[1-7]* ]] || fail 'no path crossed a dateline'
}

test_guids_are_answered_from_the_files_alone() {
    cp "$CASES"/qos-setup-is-ignored/*.conf .
    expect_equal "$(ibqos "${FILES[@]}" path --json 0xc00011 0xc00031 | jq -c '[.sl, .level, .hops]')" \
        '[2,"io",[]]'
    expect_status 1 ibqos "${FILES[@]}" path 0xc00011 0xc00031 --pkey 0x8005
    expect_contains "$OUTPUT" 'no partition has pkey 0x0005'
    expect_status 2 ibqos "${FILES[@]}" path gpu01 oss01
    expect_contains "$OUTPUT" 'With two port GUIDs'
}

run_tests
