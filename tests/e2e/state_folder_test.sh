#!/bin/bash
# A state folder that is full or read-only.
# shellcheck source=tests/e2e/beside.sh
. "$(dirname "$0")/beside.sh"

# After use_small_disk: the state is on it, and OpenSM's files are not.
keep_state_there() {
    rm "$IBQOS_OPENSM_DIR"
    export XDG_STATE_HOME=$SMALL_DISK
}

test_a_full_folder_stops_pushes_and_nothing_else() {
    use_small_disk
    keep_state_there
    fill_disk
    bring_up
    remember_files
    expect_status 0 beside --read-only -v show gpu01
    expect_contains "$OUTPUT" 'the topology is not cached: cannot write'
    expect_status 1 beside batch <<<"set ca low $A"$'\n'"$RULE"$'\npush'
    expect_contains "$OUTPUT" 'nothing was written, for want of a journal'
    expect_low "$BUILT_IN" gpu01
    expect_files_as_remembered
    expect_equal "$(ls "$SMALL_DISK/ibqos")" journal.lock
    run_lines "option qos_ca_vlarb_low $A" save
    expect_contains "$OUTPUT" 'rollback will not know of this change'
}

# There are enough of them for their notes to need a new block.
test_undos_are_noted_on_a_disk_that_filled_after_their_pushes() {
    use_small_disk
    keep_state_there
    bring_up
    local weight pushes=() undos=()
    for weight in {1..40}; do
        pushes+=("set gpu01 low 0:$weight,1:64" push)
        undos+=(undo)
    done
    run_lines "${pushes[@]}"
    fill_disk
    run_lines "${undos[@]}" 'history --json'
    expect_json '[.pushes[].state] | unique' '["undone"]'
    expect_low "$BUILT_IN" gpu01
}

test_a_folder_that_turns_read_only_does_not_stop_the_way_back() {
    use_small_disk
    keep_state_there
    bring_up
    remember_files
    open_session
    ask "set ca low $A" push save "$RULE" 'push --confirm 3600'
    mount -o remount,ro "$SMALL_DISK"
    expect_refused confirm
    expect_contains "$OUTPUT" 'push 2 is not confirmed: '
    ask 'rollback 1'
    expect_equal "$(grep -o 'could not note it, so undo will' <<<"$OUTPUT" | wc -l)" 1
    expect_low "$BUILT_IN" gpu01
    expect_sl 0 --service_id 0x200
    expect_files_as_remembered
    ask 'history --json'
    expect_json '[.pushes[].all_lost]' '[true,true]'
}

test_the_lids_are_saved_once_there_is_room() {
    use_small_disk
    keep_state_there
    fill_disk
    write_files
    start_ibsim "$FABRICS/two-switch.net"
    open_session_with --master
    rm "$SMALL_DISK/filler.bak"
    ibsim_say 'Unlink "leaf-b"[1]'
    wait_until test -s "$SMALL_DISK/ibqos/lids-0000000000aa0000"
    expect_equal "$(grep -c 'LIDs will not be remembered' session.log)" 1
}

run_tests
