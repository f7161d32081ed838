#!/bin/bash
# The topology cache on ibsim, with the fabric changed between two runs.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

REFUSAL='not going by the topology cache'

# A host comes first, so that is the local port. The cache is left filled.
bring_up() {
    awk -v RS= -v ORS='\n\n' '/^caguid/' "$FABRICS/two-switch.net" >fabric.net
    awk -v RS= -v ORS='\n\n' '/switchguid/' "$FABRICS/two-switch.net" >>fabric.net
    start_ibsim fabric.net
    opensm_once -Q
    sim_ibqos show >/dev/null
    CACHE=$(echo "$XDG_STATE_HOME"/ibqos/topology-*)
}

# usage: rebuild SED_SCRIPT    The same simulator's name and local port, with another fabric.
rebuild() {
    local name=$IBSIM_SOCKNAME
    sed -i -E "$1" fabric.net
    stop_process "$IBSIM_PID"
    ibsim -s fabric.net <>"$name.console" >"$name.log" 2>&1 &
    IBSIM_PID=$!
    stop_at_end "$IBSIM_PID"
    disown
    wait_until ibsim_is_up "$name"
    opensm_once -Q
}

# usage: answer_is_true ARGUMENT...    As with no cache. Leaves the first run's log in $LOG.
answer_is_true() {
    local cached fresh
    cached=$(sim_ibqos -v "$@" 2>log || echo "status $?")
    fresh=$(sim_ibqos --state-dir "$(mktemp -d)" "$@" 2>/dev/null || echo "status $?")
    expect_equal "$cached" "$fresh" "the answer to $*"
    LOG=$(<log)
}

# usage: goes_by_cache ARGUMENT...
goes_by_cache() {
    answer_is_true "$@"
    expect_lacks "$LOG" "$REFUSAL"
}

# usage: discovers REASON ARGUMENT...
discovers() {
    answer_is_true "${@:2}"
    expect_contains "$LOG" "$REFUSAL"
    expect_contains "$LOG" "$1"
    expect_lacks "$LOG" 'the link at'
}

test_named_ports_need_no_discovery() {
    bring_up
    local target
    for target in oss01 leaf-b/P3 leaf-a gpu01,mds01/P1 0xc00030 lid:2; do
        goes_by_cache show "$target" --json
    done
    goes_by_cache links leaf-b/P1
    goes_by_cache predict leaf-b/P1
    # A host off the way is not asked, so its going is not seen.
    ibsim_say 'Unlink "leaf-b"[2]'
    goes_by_cache show oss01
    expect_status 0 sim_ibqos -v counters oss01 --interval 0.1 --count 1
    expect_lacks "$OUTPUT" "$REFUSAL"
    grep -q mds01 "$CACHE"
    # Totals need discovery, which brings the cache up to date.
    expect_status 0 sim_ibqos counters oss01 --interval 0.1 --count 1 --format prometheus
    expect_lacks "$(<"$CACHE")" mds01
}

test_a_removed_node_is_not_reported() {
    bring_up
    ibsim_say 'Unlink "leaf-b"[1]'
    cp "$CACHE" old
    discovers 'no node is named "oss01"' show oss01
    cp old "$CACHE"
    discovers 'leaf-b/P1 has changed its link state' show leaf-b/P1 --json
    goes_by_cache show leaf-b/P1 --json
}

test_a_new_node_is_found() {
    bring_up
    ibsim_say 'Unlink "leaf-b"[1]'
    sim_ibqos show >/dev/null
    ibsim_say 'ReLink "leaf-b"[1]'
    discovers 'no node is named "oss01"' show oss01
}

test_a_moved_cable_is_followed() {
    bring_up
    rebuild 's/^\[3\]\t"leaf-b"\[3\]/[3]\t"leaf-b"[4]/; s/^\[3\]\t"leaf-a"/[4]\t"leaf-a"/'
    discovers 'leaf-a/P3 leads elsewhere' links leaf-a/P3
}

test_swapped_nodes_are_told_apart_and_written_rightly() {
    bring_up
    cp "$CACHE" old
    rebuild 's/^\[1\]\t"oss01"/[2]\t"oss01"/; t; s/^\[2\]\t"mds01"/[1]\t"mds01"/
        s/^\[1\]\t"leaf-b"\[1\]/[1]\t"leaf-b"[2]/; t; s/^\[1\]\t"leaf-b"\[2\]/[1]\t"leaf-b"[1]/'
    discovers 'leaf-b/P1 leads elsewhere' show oss01 --json
    cp old "$CACHE"
    printf 'qos TRUE\nqos_vlarb_low 0:11,1:22\nqos_sl2vl 0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0\n' >opensm.conf
    expect_status 0 sim_ibqos -F opensm.conf apply oss01
    expect_contains "$(vlarb_of low -D 0,1,3,2 1)" 0:11,1:22
    expect_lacks "$(vlarb_of low -D 0,1,3,1 1)" 0:11,1:22
}

test_a_renamed_or_replaced_peer_is_named_anew() {
    bring_up
    cp "$CACHE" old
    rebuild 's/oss01/oss99/'
    discovers 'oss01/P1 has another name' show leaf-b/P1
    cp old "$CACHE"
    discovers 'no node is named "oss01"' show oss01
    rebuild 's/0xc00030/0xc00090/'
    discovers 'leaf-b/P1 leads elsewhere' show leaf-b/P1 --json
}

test_a_name_is_shared_only_while_its_namesake_answers() {
    bring_up
    printf '0xc00020 "twin"\n0xc00030 "twin"\n' >names
    goes_by_cache --node-name-map names show leaf-b/P1
    expect_contains "$(sim_ibqos --node-name-map names show leaf-b/P1)" '-> twin lid:'
    ibsim_say 'Unlink "leaf-a"[2]'
    discovers 'leaf-a/P2 has changed' --node-name-map names show leaf-b/P1
    expect_contains "$(sim_ibqos --node-name-map names show leaf-b/P1)" '-> twin/P1'
}

test_a_damaged_newer_or_foreign_cache_is_replaced() {
    bring_up
    cp "$CACHE" good
    sed -i s/oss01/oss02/ "$CACHE"
    discovers 'cut off or altered' show oss01
    cmp good "$CACHE"
    sed -i '1s/1/2/' "$CACHE"
    discovers 'version 2' show oss01
    SIM_HOST=mds01 sim_ibqos --state-dir other show >/dev/null
    cp other/topology-* "$CACHE"
    discovers "another local port's" show oss01
    start_ibsim fabric.net
    opensm_once -Q
    discovers "another fabric's" show oss01
}

test_the_state_folder_is_respected_and_not_needed() {
    bring_up
    expect_equal "$(stat -c %a "$CACHE")" 600
    mv "$CACHE" elsewhere
    ln -s "$PWD/elsewhere" "$CACHE"
    discovers 'is a link' --read-only show oss01
    [[ ! -L $CACHE ]] || fail 'the link was kept'
    goes_by_cache --read-only show oss01
    chmod 777 "$XDG_STATE_HOME/ibqos"
    discovers 'anyone may write in it' show oss01
    XDG_STATE_HOME=/dev/null/none discovers 'the topology is not cached' show oss01
}

# The keys are read last in a discovery, so a pipe in their place holds it back.
start_held_console() {
    mkfifo keys
    start_terminal 160 48 "${ON_SIM[@]}" "$IBQOS" --guid2mkey keys
    wait_screen 'cached topology, being checked'
}

finish_discovery() {
    : >keys
    rm keys
    : >keys
    wait_screen 'ibsim0 port 1'
}

test_the_console_draws_the_cache_and_then_forgets_it() {
    bring_up
    ibsim_say 'Unlink "leaf-b"[1]'
    start_held_console
    wait_screen '2 switches, 4 hosts'
    type_text /oss01
    press Enter
    wait_screen 'oss01/P1'
    type_text ':set all limit 3'
    press Enter
    wait_screen 'will run once discovery is done'
    finish_discovery
    wait_screen '2 switches, 3 hosts'
    wait_screen 'what you typed was not run'
    expect_lacks "$(screen_text)" oss01
    expect_lacks "$(screen_text)" 'not pushed'
    press L
    wait_screen 'q/Esc close'
    expect_lacks "$(screen_text)" oss01
    expect_lacks "$(screen_text)" 'went down'
}

test_keys_typed_at_the_cache_run_on_the_fabric() {
    bring_up
    start_held_console
    type_text /mds01
    press Enter
    type_text 2
    wait_screen 'will run once discovery is done'
    finish_discovery
    wait_screen '\[2 Port\]'
    wait_screen 'mds01/P1'
}

test_another_fabric_behind_the_same_port_is_not_drawn() {
    bring_up
    rebuild 's/0xaa0000/0xdd0000/'
    start_terminal 160 48 "${ON_SIM[@]}" "$IBQOS"
    wait_screen 'ibsim0 port 1'
    press L
    wait_screen "$REFUSAL"
}

run_tests
