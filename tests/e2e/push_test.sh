#!/bin/bash
# Pushes on ibsim, judged by smpquery: plain, cut off, on trial, on a torus and to links.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

WANTED=0:64,1:192,2:64,3:64,4:64,5:64,6:64,7:64
DEFAULT=0:0,1:4,2:4,3:4,4:4,5:4,6:4,7:4

# Attached at leaf-a, with OpenSM's default tables.
bring_up() {
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -Q
}

# usage: batch LINE...
batch() {
    printf '%s\n' "$@" | sim_ibqos batch
}

# Leaves a `batch` running as $BATCH_PID; lines go to descriptor 7 and answers to the file `answers`.
start_batch() {
    mkfifo lines
    "${ON_SIM[@]}" "$IBQOS" "$@" batch <lines >answers 2>&1 &
    BATCH_PID=$!
    stop_at_end "$BATCH_PID"
    disown
    exec 7>lines
}

test_p_writes_the_switch_ports_and_u_takes_it_back() {
    bring_up
    start_console 80 24 "${ON_SIM[@]}" "$IBQOS"
    run_command "set swe low $WANTED"
    await_screen '6 edits not pushed'
    expect_equal "$(vlarb_of low -D 0 1)" "$DEFAULT" 'the table before p'
    press p
    await_screen 'push 1 verified'
    local port
    for port in 1 2 3; do
        expect_equal "$(vlarb_of low -D 0 $port)" "$WANTED"
        expect_equal "$(vlarb_of low -D 0,3 $port)" "$WANTED"
    done
    expect_equal "$(vlarb_of low -D 0,1)" "$DEFAULT" "an adapter's table"
    await_screen 'live, not saved'
    press u
    await_screen 'push 1 undone'
    expect_equal "$(vlarb_of low -D 0,3 2)" "$DEFAULT"
    quit_console
}

test_a_limit_that_ibsim_drops_is_no_success() {
    bring_up
    expect_status 1 batch "set swe low $WANTED" 'set swe limit 4' push
    expect_contains "$OUTPUT" 'did not keep VLHighLimit 4'
    expect_equal "$(vlarb_of low -D 0 1)" "$DEFAULT"
    expect_status 0 batch "set swe low $WANTED" 'set swe limit 4' 'push --force'
    expect_contains "$OUTPUT" '6 ports did not keep VLHighLimit'
    expect_equal "$(vlarb_of low -D 0 1)" "$WANTED"
}

all_maps() {
    sim_ibqos show swe --json | jq -c '[.ports[].sl2vl[].vls] | unique'
}

# It runs only in short steps, so that it cannot finish unseen.
step_until_it_has_written() {
    kill -CONT "$BATCH_PID"
    sleep 0.02
    kill -STOP "$BATCH_PID"
    [[ -s $XDG_STATE_HOME/ibqos/journal && $(on_sim smpquery sl2vl -D 0,1 1) != "$1" ]]
}

test_undo_restores_a_push_that_was_killed_half_way() {
    "$TOOLS/fat_tree" 216 >tree.net
    start_ibsim tree.net
    local before first
    before=$(all_maps)
    first=$(on_sim smpquery sl2vl -D 0,1 1)
    start_batch --smps 1
    echo 'set swe sl2vl 0,1,0,1' >&7
    wait_until grep -qs '^ok' answers
    kill -STOP "$BATCH_PID"
    echo push >&7
    wait_until step_until_it_has_written "$first"
    expect_status 1 sim_ibqos undo
    expect_contains "$OUTPUT" "another ibqos (process $BATCH_PID"
    stop_process "$BATCH_PID" KILL

    expect_equal "$(all_maps | jq length)" 2 'the number of maps, old and new'
    expect_status 0 sim_ibqos show
    expect_contains "$OUTPUT" 'push 1 was cut off'
    sim_ibqos undo
    expect_equal "$(all_maps)" "$before"
    expect_equal "$(on_sim smpquery sl2vl -D 0,1 1)" "$first"
    expect_lacks "$(sim_ibqos show 2>&1)" 'cut off'
}

test_a_hang_up_takes_an_unconfirmed_push_back() {
    bring_up
    start_console 80 24 "${ON_SIM[@]}" "$IBQOS"
    run_command "set swe low $WANTED"
    run_command 'push --confirm 3600'
    await_screen ':confirm within'
    expect_equal "$(vlarb_of low -D 0 1)" "$WANTED"
    tmux_here kill-server
    wait_until grep -qs '"undone"' "$XDG_STATE_HOME/ibqos/journal"
    expect_equal "$(vlarb_of low -D 0 1)" "$DEFAULT"
}

test_a_script_that_is_hung_up_or_too_late_loses_its_push() {
    bring_up
    start_batch
    printf '%s\n' "set swe low $WANTED" 'push --confirm 3600' >&7
    wait_until grep -qs 'confirm within' answers
    stop_process "$BATCH_PID" HUP
    expect_equal "$(vlarb_of low -D 0 1)" "$DEFAULT"

    printf 'qos TRUE\nqos_swe_vlarb_low %s\n' "$WANTED" >opensm.conf
    expect_status 1 sim_ibqos -F opensm.conf apply --confirm 1
    expect_contains "$OUTPUT" 'push 2 was not confirmed'
    expect_equal "$(vlarb_of low -D 0 1)" "$DEFAULT"
}

test_another_shell_confirms_an_apply() {
    bring_up
    printf 'qos TRUE\nqos_swe_vlarb_low %s\n' "$WANTED" >opensm.conf
    "${ON_SIM[@]}" "$IBQOS" -F opensm.conf apply --confirm 3600 2>said &
    local applying=$!
    stop_at_end "$applying"
    wait_until grep -qs 'confirm within' said
    sim_ibqos confirm
    wait "$applying"
    expect_equal "$(vlarb_of low -D 0 1)" "$WANTED"
}

test_the_lock_and_the_journal_are_those_of_one_fabric() {
    bring_up
    start_batch
    printf '%s\n' "set swe low $WANTED" 'push --confirm 3600' >&7
    wait_until grep -qs 'confirm within' answers
    SIM_HOST=oss01 XDG_STATE_HOME=$SCRATCH/other expect_status 1 batch "set ca low $WANTED" push
    expect_contains "$OUTPUT" 'writer lock'

    bring_up
    expect_status 1 sim_ibqos undo
    expect_contains "$OUTPUT" 'nothing to undo'
    batch "set ca low $WANTED" push
}

torus_maps() {
    local port
    for port in 1 2 3 4 5; do
        on_sim smpquery sl2vl -D 0,1,1,3 $port
    done
    on_sim smpquery sl2vl -D 0
}

test_on_a_torus_a_weight_lands_and_the_maps_stay() {
    cp "$FABRICS"/torus/* .
    export SIM_HOST=h-0-0
    start_ibsim torus5x5.net
    opensm_once -F opensm.conf
    local maps
    maps=$(torus_maps)
    expect_status 0 sim_ibqos -F opensm.conf diff

    # No file names the engine here: the rows give it away.
    batch 'set swe low 0:64,1:64,2:64,3:64,4:128,5:128,6:128,7:128' push
    expect_equal "$(vlarb_of low -D 0,1,1 3)" 0:64,1:64,2:64,3:64,4:128,5:128,6:128,7:128
    expect_equal "$(vlarb_of low -D 0,1,1 5)" 0:64,1:128,0:0,0:0,0:0,0:0,0:0,0:0
    expect_status 1 batch 'set h-3-3 sl2vl 0'
    expect_contains "$OUTPUT" 'torus-2QoS relies on SL2VL'

    grep -v routing_engine opensm.conf >no-engine.conf
    sim_ibqos -F no-engine.conf apply
    expect_status 0 sim_ibqos -F opensm.conf diff
    expect_equal "$(torus_maps)" "$maps"
}

test_a_link_is_capped_and_restored() {
    bring_up
    expect_status 1 sim_ibqos link leaf-a/P3 width 1x --disruptive
    expect_contains "$OUTPUT" 'only route to leaf-b'
    expect_status 1 sim_ibqos link gpu02 width 1x
    sim_ibqos link gpu02 width 1x speed SDR --disruptive
    expect_contains "$(on_sim smpquery portinfo -D 0,2 | grep LinkWidthActive)" 1X
    sim_ibqos link gpu02 vls 2 --disruptive
    expect_contains "$(on_sim smpquery portinfo -D 0,2 | grep OperVLs)" VL0-1
    sim_ibqos undo --disruptive
    sim_ibqos undo --disruptive
    expect_contains "$(on_sim smpquery portinfo -D 0 2 | grep LinkWidthActive)" 4X
    expect_contains "$(on_sim smpquery portinfo -D 0 2 | grep OperVLs)" VL0-7
}

run_tests
