# shellcheck shell=bash
# For tests under the kernel. A script sources this first, which boots a guest and runs it again
# there. Beyond that it is like one of tests/e2e, whose helpers it has.
#
#   ibqos, OpenSM, IPoIB, rdma_cm -> ib_core -> driver/ -> bridge/ -> ibsim
#
# Each host of two-switch.net is an adapter and a network namespace, both with the host's name.
# The master runs on gpu01. The file `trace` lists the packets; see bridge/trace.c.

grep -qw ibqos_rig /proc/cmdline || exec "$(dirname "$0")/boot.sh" "$0"
# shellcheck source=tests/e2e/beside.sh
. "$(dirname "${BASH_SOURCE[0]}")/../e2e/beside.sh"

HOSTS=(gpu01 gpu02 oss01 mds01)
declare -A GUIDS=([gpu01]=0xc00011 [gpu02]=0xc00021 [oss01]=0xc00031 [mds01]=0xc00041)
# An emulated CPU on a busy machine can stall for longer than a MAD's usual 200 ms.
MAD_TIMEOUT=(-t 2000)

# As the other tests' wait_until, but it starts fewer processes, which are dear here.
eventually() {
    local deadline=$((SECONDS + ${PATIENCE:-120}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"$'\n'"$(tail -n 12 trace ./*.log)"
        sleep 0.3
    done
}

# ---- The fabric ----

has_no_adapters() {
    ! compgen -G '/sys/class/infiniband/*' >/dev/null
}

# usage: start_fabric [HOST:split]    With the usual three files, and no SM yet.
# shellcheck disable=SC2120 # most tests split none
start_fabric() {
    local split=${1:-none}
    eventually has_no_adapters
    write_files
    export IBSIM_SOCKNAME=ibsim-$BASHPID
    ON_SIM=(env) # there is nothing but the simulator in the guest
    mkfifo "$IBSIM_SOCKNAME.console"
    ibsim -s "$FABRICS/two-switch.net" <>"$IBSIM_SOCKNAME.console" >"$IBSIM_SOCKNAME.log" 2>&1 &
    IBSIM_PID=$!
    stop_at_end "$IBSIM_PID"
    disown
    eventually ibsim_is_up "$IBSIM_SOCKNAME"
    bridge "${HOSTS[@]/#${split%:*}/$split}" >>trace &
    stop_at_end $!
    disown
    eventually traced '^ready'
}

# usage: port_attribute HOST NAME    As the host's kernel has it.
port_attribute() {
    echo "$(<"/sys/class/infiniband/$1/ports/1/$2")"
}

is_active() {
    local host
    for host; do
        [[ $(<"/sys/class/infiniband/$host/ports/1/state") == *ACTIVE ]] || return
    done
}

traced() {
    grep -qE -- "$1" trace
}

clear_trace() {
    : >trace
}

expect_traced() {
    traced "$1" || fail "no packet matches '$1':"$'\n'"$(tail -n 20 trace)"
}

expect_not_traced() {
    ! grep -E -m 5 -- "$1" trace >&2 || fail "those packets match '$1'"
}

# usage: expect_sent PATTERN FIELD=VALUE    There are such packets, and all have that value.
expect_sent() {
    expect_traced "$1"
    expect_equal "$(grep -E -- "$1" trace | grep -oE " ${2%=*}=[^ ]*" | sort -u)" " $2" "what '$1' had"
}

# ---- Subnet managers ----

# usage: ibqos_on HOST ARGUMENT...
ibqos_on() {
    "$IBQOS" "${MAD_TIMEOUT[@]}" -C "$@"
}

# usage: opensm_on HOST [OPTION...]    Sets $OPENSM_PID.
opensm_on() {
    start_opensm -g "${GUIDS[$1]}" "${MAD_TIMEOUT[@]}" -F "$PWD/$CONF" -Y "$PWD/$POLICY" "-P$PWD/$PARTITIONS" "${@:2}"
}

# usage: sm_on HOST [OPTION...]    `ibqos sm`; sets $SM_PID.
sm_on() {
    "$IBQOS" "${MAD_TIMEOUT[@]}" -C "$1" sm "${@:2}" >>sm.log 2>&1 &
    SM_PID=$!
    stop_at_end "$SM_PID"
    disown
}

# Starts $MASTER, which is ibqos or opensm, and sets $MASTER_PID.
# shellcheck disable=SC2034,SC2153 # the scripts use the one, and run_scenarios sets the other
start_master() {
    if [[ $MASTER == opensm ]]; then
        opensm_on gpu01
        MASTER_PID=$OPENSM_PID
    else
        sm_on gpu01
        MASTER_PID=$SM_PID
    fi
    eventually is_active "${HOSTS[@]}"
}

# Makes two tests of each scenario_NAME function. OpenSM is the control: where it fails too, the
# fault is in the rig or the scenario.
run_scenarios() {
    local name master
    for name in $(compgen -A function scenario_); do
        for master in opensm ibqos; do
            eval "test_${name#scenario_}_under_$master() { MASTER=$master; $name; }"
        done
    done
    run_tests
}

# ---- IPoIB ----

declare -A NUMBERS=([gpu01]=1 [gpu02]=2 [oss01]=3 [mds01]=4)

# usage: on HOST COMMAND...
on() {
    nsenter "-n/run/netns/$1" "${@:2}"
}

# Host N gets ib0, with 10.0.0.N and fd00::N. In one namespace no ping would reach the wire.
start_ipoib() {
    local host number
    for host in "${HOSTS[@]}"; do
        number=${NUMBERS[$host]}
        if [[ ! -e /run/netns/$host ]]; then
            ip netns add "$host"
            on "$host" sysctl -qw net.ipv4.icmp_echo_ignore_broadcasts=0 net.ipv6.conf.default.accept_dad=0
        fi
        ip link set "ib$((number - 1))" netns "$host" name ib0
        printf '%s\n' "address add 10.0.0.$number/24 dev ib0" "address add fd00::$number/64 dev ib0" \
            'link set ib0 up' | ip -n "$host" -batch -
    done
}

# usage: add_child_interface PKEY HOST...    Host N gets `child`, with 10.0.1.N.
add_child_interface() {
    local host
    for host in "${@:2}"; do
        printf '%s\n' "link add link ib0 name child type ipoib pkey $1" \
            "address add 10.0.1.${NUMBERS[$host]}/24 dev child" 'link set child up' | ip -n "$host" -batch -
    done
}

# usage: has_carrier INTERFACE HOST...
has_carrier() {
    local host
    for host in "${@:2}"; do
        [[ $(ip -n "$host" link show "$1") == *LOWER_UP* ]] || return
    done
}

# usage: pings HOST [PING OPTION...] ADDRESS
pings() {
    on "$1" ping -c 1 -W 2 "${@:2}" >/dev/null 2>&1
}

# So that the next packet needs the multicast groups again.
forget_neighbours() {
    local host
    for host; do ip -n "$host" neighbour flush all; done
}

# usage: expect_route HOST ADDRESS PORT 'sl=N pkey=HEX'    By rdma_cm.
expect_route() {
    expect_status 0 on "$1" resolve_route "$2" "$3"
    expect_equal "$OUTPUT" "$4" "the route to $2:$3"
}
