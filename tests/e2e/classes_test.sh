#!/usr/bin/env bash
# Traffic classes, as real OpenSM serves them. SETS=50 widens the random comparison.
# shellcheck source=tests/e2e/beside.sh
. "$(dirname "$0")/beside.sh"

HEADLINE='class set lustre=30 nccl=55 ipoib=10 admin=priority'

# usage: query_for NAME    What that class's program asks with, beside pkey 0xffff; false if it
# asks for no path.
query_for() {
    case $1 in
    lustre) echo --service_id $((0x1060000 + 987)) --qos_class 0 ;;
    nfs-rdma) echo --service_id $((0x1060000 + 20049)) --qos_class 0 ;;
    nvme-of) echo --service_id $((0x1060000 + 4420)) --qos_class 0 ;;
    iser) echo --service_id $((0x1060000 + 3260)) --qos_class 0 ;;
    beegfs) echo --service_id $((0x1060000 + 8005)) --qos_class 0 ;;
    srp) echo --service_id 0x0002c90300001234 ;;
    backup) echo --service_id $((0x1060000 + 7471)) --qos_class 0 ;;
    bulk) echo --service_id $((0x1060000 + 5000)) --qos_class 8 ;;
    default) echo --service_id $((0x1060000 + 5000)) --qos_class 0 ;;
    meta) echo --dgid fe80::c0:41 ;;
    ipoib) echo ;;
    *) return 1 ;;
    esac
}

# usage: share_on PORT SL    Percent of a full link by smpquery, and "high" if that table has its VL.
# An entry sends packets of the port's MTU until its weight is spent.
share_on() {
    local route vl mtu
    read -ra route <<<"${ROUTES[$1]}"
    vl=$(on_sim smpquery sl2vl -D "${route[@]}" | awk -F'|' -v sl="$2" '/^ports/ { vl = $(sl + 2) + 0 } END { print vl }')
    mtu=$(on_sim smpquery portinfo -D "${route[@]}" | sed -n 's/^MtuCap:\.*//p')
    [[ ,$(vlarb_of high -D "${route[@]}") != *,$vl:[1-9]* ]] || printf 'high '
    vlarb_of low -D "${route[@]}" | awk -F'[:,]' -v vl="$vl" -v size=$((mtu + 24)) '{
        for (i = 1; i < NF; i += 2) {
            packets = int(($(i + 1) * 64 + size - 1) / size)
            all += packets
            own += $i == vl ? packets : 0
        }
        print int(100 * own / all + 1e-9) }'
}

# usage: expect_served NAME=SHARE...    The SLs are those that the saved policy names.
expect_served() {
    local word name wanted sl query port got
    for word in "$@" default=0; do
        name=${word%%=*} wanted=${word#*=} wanted=${wanted%@*}
        sl=$(awk -v name="$name" '$1 == "name:" { mine = $2 == name } mine && $1 == "sl:" { print $2 }' "$POLICY")
        sl=${sl:-0}
        # shellcheck disable=SC2086 # several words
        ! query=$(query_for "$name") || expect_sl "$(printf %X "$sl")" --pkey 0xffff $query
        for port in gpu01 leaf-a/P3; do
            got=$(share_on "$port" "$sl")
            case $wanted in
            priority) [[ $got == high* ]] ;;
            *) [[ $got != high* ]] && ((got >= wanted && got > 0)) ;;
            esac || fail "$name gets $got on $port, after: class set $*"
        done
    done
}

# Sets $WORDS.
pick_classes() {
    local pool=(lustre nfs-rdma nvme-of iser srp beegfs gpfs ipoib nccl mpi backup@port:7471
        bulk@qos-class:8 meta@hosts:mds01 spare@none) count left index pick share
    RANDOM=$1
    count=$((1 + RANDOM % 5)) left=$((50 + RANDOM % 40)) WORDS=()
    while ((count--)); do
        index=$((RANDOM % ${#pool[@]})) pick=${pool[index]}
        pool=("${pool[@]:0:index}" "${pool[@]:index+1}")
        share=$((count ? 1 + RANDOM % (left - count) : left)) left=$((left - share))
        ((RANDOM % 8)) || share=priority
        WORDS+=("${pick%@*}=$share${pick#"${pick%@*}"}")
    done
}

# Where eight entries cannot meet a set, it takes the smaller share that the error offers.
save_classes() {
    local offer index
    until OUTPUT=$(printf '%s\n' "class set ${WORDS[*]}" save | sim_ibqos batch 2>&1); do
        offer=$(sed -n 's/.*whole packets; \(.*\) would fit$/\1/p' <<<"$OUTPUT")
        [[ $offer ]] || fail "class set ${WORDS[*]}: $OUTPUT"
        echo "# ${WORDS[*]}: took $offer"
        for index in "${!WORDS[@]}"; do
            [[ ${WORDS[index]} != "${offer%=*}="* ]] ||
                WORDS[index]=$offer${WORDS[index]#"${WORDS[index]%@*}"}
        done
    done
}

test_opensm_serves_random_classes() {
    local seed
    bring_up
    for seed in $(seq "${SETS:-2}"); do
        rm -r "$IBQOS_OPENSM_DIR"
        write_files
        ((seed % 2)) || rm "$POLICY" "$PARTITIONS"
        pick_classes "$seed"
        save_classes
        restart_opensm
        expect_served "${WORDS[@]}"
        ((seed % 2 == 0)) || [[ ${WORDS[*]} == *meta=* ]] || expect_sl 1 --pkey 0xffff --service_id 0x555
        expect_status 0 sim_ibqos check --live
    done
}

test_one_key_saves_and_pushes_and_rollback_takes_it_back() {
    mkdir "$IBQOS_OPENSM_DIR"
    echo 'qos FALSE' >"$CONF"
    bring_up
    remember_files
    dump_tables >before
    start_terminal 100 30 "${ON_SIM[@]}" "$IBQOS" --opensm-pid "$OPENSM_PID"
    wait_screen 'leaf-a'
    type_text ":$HEADLINE"
    press Enter
    wait_screen 'NCCL_IB_SL=2'
    press q
    wait_screen 'p push'
    press p
    wait_screen 'Save them first'
    press y
    wait_screen 'push 1 sent'
    expect_served lustre=30 nccl=55 ipoib=10 admin=priority
    run_lines 'rollback 1'
    expect_files_as_remembered
    expect_sl 0 --pkey 0xffff --service_id 0x10603db
    expect_equal "$(dump_tables)" "$(<before)" 'the tables'
}

test_check_fails_when_a_port_or_the_files_drop_a_share() {
    bring_up
    run_lines "$HEADLINE" save push
    restart_opensm
    expect_contains "$(on_sim saquery MCMR --mgid ff12:401b:ffff::ffff:ffff)" 'SL......................0x4'
    expect_status 0 sim_ibqos check --live
    run_lines 'set gpu01 low 0:64,1:64,2:64,3:64,4:64' push
    expect_status 1 sim_ibqos check --live
    expect_contains "$OUTPUT" 'Class lustre wants at least 30%, but it gets 20.0%'
    expect_status 0 sim_ibqos class --json
    expect_json '.classes[] | select(.name == "nccl") | [.wanted, .share, .met, .host_settings]' \
        '[0.55,0.2,false,["NCCL_IB_SL=3"]]'
    expect_status 0 ibqos check -F "$CONF"
    sed -i 's/^qos_sl2vl.*/qos_sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0/' "$CONF"
    expect_status 1 ibqos check -F "$CONF"
    expect_contains "$OUTPUT" 'it shares VL0 with default. [class-share]'
}

# usage: expect_refusal DEMO WORDS PART
expect_refusal() {
    expect_status 2 ibqos "--demo=$1" batch <<<"class $2"$'\npush'
    expect_contains "$OUTPUT" "$3"
    expect_contains "$OUTPUT" 'nothing to push'
}

test_what_cannot_be_met_stages_nothing() {
    expect_refusal default 'set lustre=60 nccl=50' 'add up to 110%'
    expect_refusal default 'set lustre=30 nccl=70' 'would fit'
    expect_refusal default 'set lustre=30 lustr=5' 'did you mean lustre?'
    expect_refusal default 'set lustre=x' 'a percentage'
    expect_refusal default 'set lustre=20 a=10@port:987' 'cannot be told apart'
    expect_refusal default 'set a=10@partition:0x7fff b=10@partition:Default' 'cannot tell it from a'
    expect_refusal default 'remove storage' 'no share to take away'
    expect_refusal two-lanes 'set lustre=30 nccl=55' 'nccl would fit; lustre would share a VL'
    expect_contains "$OUTPUT" '"max_op_vls 3" allows 4'
    expect_refusal torus 'set lustre=30 nfs-rdma=20' 'the torus has 2 levels'
}

test_four_classes_on_four_vls_take_the_flag_that_the_refusal_names() {
    local words='set lustre=30 nccl=55 ipoib=10 admin=priority'
    expect_refusal default "$words" 'To accept that, add --share-vls'
    expect_status 0 ibqos --demo batch <<<"class $words --share-vls"$'\npush'
    expect_contains "$OUTPUT" 'ipoib shares its VL'
    expect_contains "$OUTPUT" 'push 1 verified'
}

test_nvidia_s_keys_are_planned_with() {
    printf 'max_op_vls 4\nmax_op_vls_ca 2\nqos_sw2sw_vlarb_low 0:64,1:1\n' >opensm.conf
    expect_status 2 ibqos -F opensm.conf batch <<<'class set lustre=30 nccl=55'
    expect_contains "$OUTPUT" '"max_op_vls_ca 3" allows 4'
    expect_status 0 ibqos -F opensm.conf batch <<<$'class set lustre=75\nsave\ncheck'
    expect_equal "$(awk '/vlarb_low/ { print $2 }' opensm.conf | sort -u | wc -l)" 1 'the number of tables'
}

test_few_vls_are_shared_when_asked() {
    expect_status 0 ibqos --demo=two-lanes batch <<<$'class set lustre=30 nccl=55 --share-vls\npush\ncheck'
    expect_contains "$OUTPUT" 'lustre shares its VL'
    expect_status 0 ibqos --demo=torus batch <<<'class set lustre=30'
    expect_contains "$OUTPUT" 'lustre          8  1         30%      33.3%'
}

test_a_torus_gives_a_class_its_second_level_and_never_starves_that() {
    expect_status 0 ibqos --demo=torus --stepped-clock batch <<'END'
class set gold=80@hosts:h-4-*
push
path h-4-0 h-1-0
path h-0-0 h-0-3
show sw-0-0/P1
check --live --routes --strict
END
    expect_contains "$OUTPUT" $'\nSL 9 from the routing engine, '
    expect_contains "$OUTPUT" $'\nSL 2 from the routing engine, '
    expect_contains "$OUTPUT" 'low    0:64,1:64,2:64,3:64,4:255,5:255,6:255,7:255'
    expect_contains "$OUTPUT" 'no credit loop'
    expect_status 0 ibqos --demo=torus batch <<<$'class set lustre=30\npush\nclass remove lustre\npush\ncheck --live'
    expect_lacks "$OUTPUT" torus-no-weight
}

test_the_readme_s_example_works_on_the_demo() {
    expect_status 0 ibqos --demo --stepped-clock batch <<END
$(sed -n 's/^:class/class/p' "$ROOT/README.md")
push
check
path gpu07 gpu20 --pkey 0xffff
END
    expect_contains "$OUTPUT" 'ok: 0 errors, 0 warnings, 0 hints'
    expect_contains "$OUTPUT" 'SL 3,'
}

test_removal_leaves_the_site_its_own() {
    expect_status 0 ibqos --demo batch <<END
save before
class set mpi=40 ipoib=5 disks=20@hosts:oss0*
class remove ipoib disks mpi
save after
END
    diff -u {before,after}/qos-policy.conf
    diff -u {before,after}/partitions.conf
}

test_a_slip_in_a_share_fails_the_check() {
    local slip
    for slip in 'min-share=3O%' 'min-share = 30%' 'Min-Share=30%'; do
        printf 'qos-levels\nqos-level\nname: nccl\nuse: %s\nsl: 1\nend-qos-level\nend-qos-levels\n' "$slip" >slip.conf
        expect_status 1 ibqos check -Y slip.conf
        expect_contains "$OUTPUT" 'write it as in min-share=30%'
    done
}

test_a_policy_that_opensm_drops_is_not_listed_as_in_force() {
    printf 'qos-ulps\ndefault : 0\nsdp : 1\nend-qos-ulps\n' >plain.conf
    sed 's/$/\r/' plain.conf >crlf.conf
    sed 's/sdp/srp/' plain.conf >faulty.conf
    expect_lacks "$(ibqos -Q -Y plain.conf class)" 'OpenSM drops'
    expect_contains "$(ibqos -Q -Y plain.conf class --json)" '"policy": "in-force"'
    local file
    for file in crlf.conf faulty.conf; do
        expect_contains "$(ibqos -Q -Y "$file" class)" 'OpenSM drops this policy'
        expect_contains "$(ibqos -Q -Y "$file" class --json)" '"policy": "dropped"'
    done
}

run_tests
