#!/bin/bash
# The kernel's IPoIB and rdma_cm, with ibqos as their master and with OpenSM.
# shellcheck source=tests/kernel/lib.sh
. "$(dirname "$0")/lib.sh"

BROADCAST='^gpu02 sent .* multicast ethertype=0806'
UNICAST='^gpu02 sent .* unicast ethertype=0800'
REFUSED_JOIN='class=03 method=81 attribute=0038 status=0200'

# usage: start_hosts PARTITION...    The policy gives IPoIB SL 3, and rdma_cm's port 5001 SL 5.
start_hosts() {
    start_fabric
    printf '%s\n' "$@" >"$PARTITIONS"
    printf '%s\n' qos-ulps 'default : 0' 'any, service-id 0x1061389 : 5' 'ipoib : 3' end-qos-ulps >"$POLICY"
    start_ipoib
}

start_network() {
    start_hosts "$@"
    start_master
    eventually has_carrier ib0 "${HOSTS[@]}"
}

# To a multicast ping, which ends with the first answer to its last packet.
all_hosts_answer() {
    local answers
    answers=$(on gpu02 ping -c 2 -i 0.5 -W 1 -I ib0 "$1" 2>&1)
    [[ $answers == *'from 10.0.0.1'* && $answers == *'from 10.0.0.3'* && $answers == *'from 10.0.0.4'* ]]
}

expect_ip_to_work() {
    forget_neighbours gpu02 oss01
    eventually pings gpu02 10.0.0.3
    [[ -v NO_IPV6 ]] || eventually pings gpu02 -6 fd00::3
    eventually all_hosts_answer 224.0.0.1
}

scenario_each_kind_of_traffic_gets_its_sl() {
    start_hosts 'Default=0x7fff, ipoib, sl=1 : ALL=full;' 'lab=0x0001, ipoib, sl=2 : 0xc00021=full, 0xc00031=full;'
    sed -i '/^end/i ipoib, pkey 0x0001 : 4' "$POLICY"
    add_child_interface 0x8001 gpu02 oss01 mds01
    ! has_carrier ib0 gpu02 || fail 'there is a carrier before there is an SM'
    start_master
    eventually has_carrier ib0 "${HOSTS[@]}"
    expect_ip_to_work
    expect_sent "${BROADCAST/.\*/.* pkey=ffff}" sl=1
    expect_sent "$UNICAST" sl=3
    expect_route gpu02 10.0.0.3 5001 'sl=5 pkey=ffff'
    expect_route gpu02 10.0.0.3 7000 'sl=3 pkey=ffff'

    eventually has_carrier child gpu02 oss01
    clear_trace
    eventually pings gpu02 10.0.1.3
    expect_sent "${BROADCAST/.\*/.* pkey=8001}" sl=2
    expect_sent "$UNICAST" pkey=8001
    expect_sent "$UNICAST" sl=4
    ! has_carrier child mds01 || fail 'a host outside the partition has a carrier'
}

scenario_limited_members_reach_only_full_ones() {
    start_network 'Default=0x7fff, ipoib : ALL=limited, SELF=full, 0xc00031=full;'
    expect_equal "$(port_attribute gpu02 pkeys/0)" 0x7fff
    eventually pings gpu02 10.0.0.3
    eventually pings mds01 10.0.0.3
    expect_sent "$UNICAST" pkey=7fff
    ! pings gpu02 10.0.0.4 || fail 'two limited members reach each other'
    expect_status 0 saquery -C gpu02 PR --sgid fe80::c0:21 --dgid fe80::c0:41
    expect_lacks "$OUTPUT" dlid
}

scenario_indx0_moves_ib0_to_that_partition() {
    start_network 'Default=0x7fff, ipoib : ALL=full;' 'lab=0x0001, ipoib, indx0 : 0xc00021=full, 0xc00031=full;'
    expect_equal "$(port_attribute gpu02 pkeys/0)" 0x8001
    eventually pings gpu02 10.0.0.3
    expect_sent "$UNICAST" pkey=8001
    expect_route gpu02 10.0.0.3 5001 'sl=5 pkey=8001'
}

has_no_carrier() {
    ! has_carrier ib0 "$1"
}

scenario_a_pulled_cable_and_a_restart_are_survived() {
    start_network 'Default=0x7fff, ipoib : ALL=full;'
    local lid
    lid=$(port_attribute oss01 lid)
    ibsim_say 'Unlink "oss01"'
    eventually has_no_carrier oss01
    eventually pings gpu02 10.0.0.4
    ibsim_say 'ReLink "oss01"'
    eventually has_carrier ib0 oss01
    expect_ip_to_work

    # The new master gets this path query before it knows the fabric.
    touch hold-sa
    stop_process "$MASTER_PID"
    dmesg -c >events
    on gpu02 resolve_route 10.0.0.3 5001 >route 2>&1 &
    local resolver=$!
    eventually traced '^gpu01 held'
    start_master
    wait "$resolver" || fail "$(<route)"
    expect_equal "$(<route)" 'sl=5 pkey=ffff'
    expect_ip_to_work
    expect_equal "$(port_attribute oss01 lid)" "$lid"
    expect_lacks "$(dmesg)" 'port error'
}

# usage: broadcast_group_has FIELD HEX
broadcast_group_has() {
    [[ $(saquery -C oss01 MCMR --mgid ff12:401b:ffff::ffff:ffff) =~ [[:space:]]$1\.+0x$2[[:space:]] ]]
}

broadcasts_on_sl() {
    forget_neighbours gpu02
    clear_trace
    pings gpu02 10.0.0.3 && traced "${BROADCAST/.\*/.* sl=$1 .*}"
}

has_ip_mtu() {
    [[ $(ip -n gpu02 link show ib0) == *" mtu $1 "* ]]
}

# Under OpenSM the groups stay as they are until it restarts.
test_ip_outlasts_new_settings_of_the_broadcast_group_under_opensm() {
    MASTER=opensm start_network 'Default=0x7fff, ipoib, sl=1 : ALL=full;'
    expect_ip_to_work
    echo 'Default=0x7fff, ipoib, sl=6, mtu=3, rate=2 : ALL=full;' >"$PARTITIONS"
    reload_opensm
    expect_ip_to_work
    eventually broadcasts_on_sl 1
}

# usage: change_broadcast_group FLAGS CONDITION...    The condition shows that hosts have followed.
change_broadcast_group() {
    clear_trace
    ask "policy set partition 1 Default=0x7fff, ipoib, $1 : ALL=full;" push
    expect_contains "$OUTPUT" verified
    eventually traced '^oss01 sent .* class=03 method=02 attribute=0038'
    eventually "${@:2}"
    expect_ip_to_work
    expect_not_traced "$REFUSED_JOIN"

    clear_trace
    ask undo
    eventually traced '^oss01 sent .* class=03 method=02 attribute=0038'
    eventually broadcasts_on_sl 1
    eventually has_ip_mtu 2044
    expect_ip_to_work
}

start_session_as_master() {
    start_hosts 'Default=0x7fff, ipoib, sl=1 : ALL=full;'
    open_session_with "${MAD_TIMEOUT[@]}" -C gpu01 --master
    eventually has_carrier ib0 "${HOSTS[@]}"
}

test_ip_outlasts_new_settings_of_the_broadcast_group_under_ibqos() {
    start_session_as_master
    expect_ip_to_work
    change_broadcast_group sl=6 broadcasts_on_sl 6
    change_broadcast_group 'sl=1, rate=2' broadcast_group_has rate 82
    # ibsim's ports allow no MTU above 2048, and below 1280 Linux drops its IPv6 addresses.
    NO_IPV6=1 change_broadcast_group 'sl=1, mtu=3' has_ip_mtu 1020
}

has_sl() {
    [[ $(on gpu02 resolve_route 10.0.0.3 "$1") == "sl=$2 "* ]]
}

# 987 is the port that Lustre's o2iblnd listens on; 988 is its port over TCP.
scenario_lustres_port_gets_the_sl_of_its_class() {
    start_fabric
    start_ipoib
    start_master
    expect_status 0 ibqos_on gpu02 batch <<<$'class set lustre=30 nccl=55\nsave'
    expect_status 0 ibqos_on gpu02 class --json
    [[ ${OUTPUT//[[:space:]]/} =~ \"name\":\"lustre\",\"sl\":([1-9]) ]] || fail "Lustre has no SL: $OUTPUT"
    local sl=${BASH_REMATCH[1]}
    kill -HUP "$MASTER_PID"
    eventually has_carrier ib0 "${HOSTS[@]}"
    eventually has_sl 987 "$sl"
    expect_route gpu02 10.0.0.3 988 'sl=0 pkey=ffff'
}

run_scenarios
