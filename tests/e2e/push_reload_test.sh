#!/bin/bash
# Beside a running OpenSM: policy edits by SIGHUP or a command, and drift after a link flap.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

# Each fabric has an OpenSM of its own, with its files in the folder given.
bring_up() {
    mkdir "$1"
    echo 'qos TRUE' >"$1/opensm.conf"
    printf 'qos-ulps\ndefault : 0\nany, service-id 0x555 : 1\nend-qos-ulps\n' >"$1/policy"
    echo 'Default=0x7fff, ipoib : ALL=full;' >"$1/partitions"
    start_ibsim "$FABRICS/two-switch.net"
    start_opensm -F "$PWD/$1/opensm.conf" -Y "$PWD/$1/policy" "-P$PWD/$1/partitions" -s 0
    FILES=(-F "$1/opensm.conf" -Y "$1/policy" --partitions "$1/partitions")
}

# usage: sl_of SAQUERY OPTION...    Empty for no path.
sl_of() {
    on_sim saquery PR --sgid fe80::c0:11 --dgid fe80::c0:31 "$@" | sed -n 's/^\s*sl\.*0x//p'
}

MOVE='policy set ulp 1 any, service-id 0x555 : 3'

# usage: push_edit LINE [OPTION...]
push_edit() {
    printf '%s\npush\n' "$1" | sim_ibqos "${FILES[@]}" "${@:2}" batch
}

test_a_policy_edit_is_saved_signalled_confirmed_and_undone() {
    bring_up a
    expect_status 1 push_edit "$MOVE"
    expect_contains "$OUTPUT" "--opensm-pid $OPENSM_PID"
    expect_lacks "$(<a/policy)" ': 3'

    expect_status 0 push_edit "$MOVE" --opensm-pid "$OPENSM_PID"
    expect_contains "$OUTPUT" 'the SA now gives SL 3'
    expect_equal "$(sl_of --service_id 0x555)" 3
    sim_ibqos "${FILES[@]}" --opensm-pid "$OPENSM_PID" undo
    expect_equal "$(sl_of --service_id 0x555)" 1
    expect_contains "$(<a/policy)" '0x555 : 1'
}

test_an_edit_that_was_saved_first_is_still_put_in_force() {
    bring_up a
    expect_status 0 push_edit "$MOVE"$'\nsave' --opensm-pid "$OPENSM_PID"
    expect_equal "$(sl_of --service_id 0x555)" 3
}

test_a_scope_that_was_saved_since_outlasts_the_undo_of_a_policy() {
    bring_up a
    printf '%s\n' "$MOVE" push 'set gpu01 low 0:64,1:64' 'push --force' save 'undo 1' diff >script
    expect_status 0 sim_ibqos "${FILES[@]}" --opensm-pid "$OPENSM_PID" batch script
    expect_equal "$(sl_of --service_id 0x555)" 1
    expect_contains "$(<a/policy)" 'vlarb-low: 0:64,1:64'
}

test_undo_restores_only_the_file_that_was_written() {
    bring_up a
    push_edit "$MOVE" --opensm-pid "$OPENSM_PID"
    cp a/policy copy
    expect_status 1 sim_ibqos -Y copy --opensm-pid "$OPENSM_PID" undo --overwrite
    expect_contains "$OUTPUT" "run this with -Y $(realpath a/policy)"
    # With QoS on, the undo waits until the SA shows it.
    (cd a && sim_ibqos -Q -Y ./policy --opensm-pid "$OPENSM_PID" undo)
    expect_equal "$(sl_of --service_id 0x555)" 1
}

test_a_file_that_opensm_would_drop_is_not_pushed() {
    bring_up a
    cp a/policy clean
    local spoil
    for spoil in '1s/^/\xef\xbb\xbf/' 's/$/\r/'; do
        sed "$spoil" clean >a/policy
        expect_status 1 push_edit "$MOVE" --opensm-pid "$OPENSM_PID"
        expect_contains "$OUTPUT" 'OpenSM would drop a/policy'
        expect_lacks "$(<a/policy)" ': 3'
    done
}

test_a_reload_that_bounces_links_must_be_meant() {
    bring_up a
    expect_status 1 push_edit "$MOVE"$'\noption max_op_vls 2\nsave' --opensm-pid "$OPENSM_PID"
    expect_contains "$OUTPUT" 'OpenSM will bounce links (--disruptive allows that)'
    expect_equal "$(sl_of --service_id 0x555)" 1
}

test_a_push_leaves_nothing_in_opensm_conf_that_its_undo_cannot_take_back() {
    bring_up a
    local table=0:64,1:192,2:64,3:64,4:64,5:64,6:64,7:64
    expect_status 0 push_edit "$MOVE"$'\noption max_op_vls 4\n'"option qos_vlarb_low $table" \
        --opensm-pid "$OPENSM_PID"
    expect_equal "$(vlarb_of low -D 0 3)" "$table"
    expect_equal "$(<a/opensm.conf)" 'qos TRUE'

    echo 'qos FALSE' >a/opensm.conf
    expect_status 1 push_edit $'policy set ulp 1 any, service-id 0x555 : 2\noption qos TRUE' \
        --opensm-pid "$OPENSM_PID"
    expect_contains "$OUTPUT" 'OpenSM reads no policy until qos TRUE is saved'
    expect_contains "$(<a/policy)" '0x555 : 3'
}

test_each_edited_file_is_confirmed_by_itself() {
    bring_up a
    cp a/partitions unread
    FILES=(-F a/opensm.conf -Y a/policy --partitions unread)
    expect_status 1 push_edit "$MOVE"$'\npolicy add partition lab=0x42 : ALL=full;' \
        --opensm-pid "$OPENSM_PID"
    expect_contains "$OUTPUT" 'does the master read unread?'
    expect_equal "$(sl_of --service_id 0x555)" 1
}

test_diff_and_apply_do_not_pass_for_want_of_a_readable_file() {
    printf 'qos true\nqos_vlarb_low 0:64,1:64\n' >slip.conf
    echo 'qos FALSE' >off.conf
    start_ibsim "$FABRICS/two-switch.net"
    local command
    for command in diff apply; do
        expect_status 2 sim_ibqos "$command"
        expect_contains "$OUTPUT" 'name one with -F'
        expect_status 1 sim_ibqos -F slip.conf "$command"
        expect_contains "$OUTPUT" 'which has errors: slip.conf:1'
        expect_status 0 sim_ibqos -F off.conf "$command"
    done
}

test_apply_needs_force_for_files_that_opensm_misreads() {
    bring_up a
    local before
    before=$(vlarb_of low -D 0 3)
    printf 'qos TRUE\nqos_vlarb_low 0:64,1:300,2:9,3:9,4:9,5:9,6:9,7:9\n' >wrapped.conf
    expect_status 1 sim_ibqos -F wrapped.conf apply
    expect_contains "$OUTPUT" 'wrapped.conf:2'
    expect_equal "$(vlarb_of low -D 0 3)" "$before"
    sim_ibqos -F wrapped.conf apply --force
    expect_contains "$(vlarb_of low -D 0 3)" 1:44
    expect_status 0 sim_ibqos -F wrapped.conf diff
    expect_contains "$OUTPUT" 'check lists their errors'
}

test_a_forced_limit_that_no_port_kept_is_not_called_verified() {
    bring_up a
    expect_status 0 sim_ibqos batch <<<$'set ca limit 4\npush --force'
    expect_contains "$OUTPUT" 'changed nothing: 4 ports did not keep VLHighLimit'
}

test_a_partitions_new_sl_does_not_move_its_broadcast_group() {
    bring_up a
    expect_status 0 push_edit 'policy set partition 1 Default=0x7fff, ipoib, sl=2 : ALL=full;' \
        --opensm-pid "$OPENSM_PID"
    expect_contains "$OUTPUT" 'broadcast groups keep their SL until OpenSM restarts'
}

test_a_partition_edit_goes_by_the_reload_command() {
    bring_up a
    local add='policy add partition lab=0x42, sl=2 : ALL=full;'
    expect_status 1 push_edit "$add" --reload-command 'echo not today; exit 3'
    expect_contains "$OUTPUT" 'ended with status 3: not today'
    expect_lacks "$(<a/partitions)" lab
    sim_ibqos undo --forget

    expect_status 0 push_edit "$add" --reload-command "kill -HUP $OPENSM_PID"
    expect_contains "$OUTPUT" verified
    expect_equal "$(sl_of --pkey 0x8042)" 0
}

test_no_other_process_is_signalled() {
    bring_up a
    local foreign=$OPENSM_PID pid
    bring_up b
    sleep 600 &
    local bystander=$!
    stop_at_end "$bystander"
    disown
    for pid in "$foreign" "$bystander"; do
        expect_status 1 push_edit "$MOVE" --opensm-pid "$pid"
        expect_contains "$OUTPUT" "process $pid is not the OpenSM"
    done
    ! has_ended "$bystander" || fail 'the bystander was signalled'
    SIM_HOST=gpu02 expect_status 1 push_edit "$MOVE"
    expect_contains "$OUTPUT" 'is on leaf-a/P0, another host'
}

test_the_console_asks_once_and_shows_drift_after_a_flap() {
    bring_up a
    start_console 100 24 "${ON_SIM[@]}" "$IBQOS" "${FILES[@]}"
    run_command "$MOVE"
    press p
    await_screen "SIGHUP to OpenSM \(process $OPENSM_PID\)"
    press y
    await_screen 'push 1 verified'
    press u
    await_screen 'push 1 undone'

    run_command 'set ca low 0:64,1:192,2:64,3:64,4:64,5:64,6:64,7:64'
    keys p 6
    await_screen 'not saved: an SM restart or link flap undoes it'
    ibsim_say 'Unlink "leaf-a"[2]'
    ibsim_say 'ReLink "leaf-a"[2]'
    await_screen '2 ports drifted'
    press r
    await_screen 'push 3 verified'
    expect_equal "$(vlarb_of low -D 0,1)" 0:64,1:192,2:64,3:64,4:64,5:64,6:64,7:64
    quit_console
}

run_tests
