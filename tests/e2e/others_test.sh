#!/bin/bash
# Beside a running OpenSM: other people's edits, what a reload brings with it, and trials that lapse.
# shellcheck source=tests/e2e/beside.sh
. "$(dirname "$0")/beside.sh"

# The session is held still until let_trial_lapse, so that what happens meanwhile cannot be late.
begin_trial() {
    ask "$@" 'push --confirm 2'
    kill -STOP "$SESSION_PID"
}

trial_is_over() {
    ask 'history --json'
    ! grep -qE '"state": *"(unconfirmed|writing)"' <<<"$OUTPUT"
}

let_trial_lapse() {
    kill -CONT "$SESSION_PID"
    (wait_until trial_is_over) || fail "the trial was not taken back: $(<session.log)"
}

# ---- Their lines ----

test_an_undo_keeps_a_partition_that_someone_added_before_the_push() {
    bring_up
    open_session
    add_their_partition
    remember_files
    ask reload "set gpu01 low $A" push undo
    expect_files_as_remembered
    expect_sl 0 --pkey 0x8042
    expect_low "$BUILT_IN" gpu01
}

test_a_lapsed_trial_keeps_a_partition_that_someone_added() {
    bring_up
    open_session
    add_their_partition
    remember_files
    begin_trial reload "set gpu01 low $A"
    let_trial_lapse
    expect_files_as_remembered
    expect_sl 0 --pkey 0x8042
    expect_low "$BUILT_IN" gpu01
}

test_an_undo_keeps_the_rule_that_another_console_pushed() {
    bring_up
    open_session
    XDG_STATE_HOME=$SCRATCH/theirs run_lines "$RULE" push
    remember_files
    ask reload "set gpu01 low $A" push undo
    expect_files_as_remembered
    expect_sl 2 --service_id 0x200
}

test_no_number_of_undos_erases_a_rule_that_someone_added_after_the_push() {
    bring_up
    open_session
    ask "$RULE" push
    add_their_rule
    try undo
    ask reload
    try undo
    expect_contains "$(<"$POLICY")" '0x300 : 3'
    expect_lacks "$(<"$POLICY")" 0x200
    expect_sl 3 --service_id 0x300
    expect_sl 0 --service_id 0x200
}

test_an_undo_takes_its_own_rule_out_of_a_file_that_it_has_not_read_again() {
    bring_up
    open_session
    ask "$RULE" push
    add_their_rule
    ask undo
    expect_equal "$(grep -o '0x.*' "$POLICY")" $'0x555 : 1\n0x300 : 3'
    expect_sl 0 --service_id 0x200
}

test_a_line_that_someone_changed_is_a_conflict_however_often_one_asks() {
    bring_up
    open_session
    ask "$RULE" "set gpu01 low $A" push
    sed -i 's/0x200 : 2/0x200 : 4/' "$POLICY"
    reload_opensm
    remember_files
    expect_refused undo
    expect_refused undo
    ask reload
    expect_refused undo
    expect_contains "$OUTPUT" conflict
    expect_status 1 beside undo
    expect_files_as_remembered
    expect_low "$A" gpu01

    try 'undo --overwrite'
    expect_low "$BUILT_IN" gpu01
    expect_files_as_remembered
    expect_sl 4 --service_id 0x200
    ask 'history --json'
    expect_json '.pushes[0].state' owed
}

# ---- Reloads ----

test_a_pushed_table_outlasts_the_reload_of_its_own_push() {
    bring_up
    run_lines "set ca low $A" push save "set ca low $B" "$RULE" push
    expect_low "$B" gpu01 mds01
    expect_sl 2 --service_id 0x200
}

test_an_unsaved_push_of_an_earlier_run_outlasts_a_reload() {
    bring_up
    run_lines "set ca low $A" push save "set gpu01 low $B" push
    run_lines "$RULE" push
    expect_low "$B" gpu01
    expect_low "$A" gpu02
}

test_what_a_reload_puts_in_force_besides_is_journalled_and_undone() {
    bring_up
    echo "qos_ca_vlarb_low $A" >>"$CONF"
    remember_files
    run_lines "$RULE" push
    expect_low "$A" gpu01 mds01
    expect_status 0 beside undo
    expect_low "$BUILT_IN" gpu01 mds01
    expect_files_as_remembered
}

test_the_reload_of_an_undo_leaves_other_ports_as_they_were() {
    bring_up
    run_lines "$RULE" push
    echo "qos_ca_vlarb_low $A" >>"$CONF"
    expect_status 0 beside undo
    expect_sl 0 --service_id 0x200
    expect_low "$BUILT_IN" gpu01 mds01
}

test_opensm_is_not_reloaded_onto_a_policy_with_a_typo() {
    bring_up
    open_session
    local add='policy add partition lab=0x43 : ALL=full;'
    ask "$add"
    sed -i 's/^end-qos-ulps/end-qos-ulp/' "$POLICY"
    remember_files
    expect_refused push
    expect_status 1 beside batch <<<"$add"$'\npush'
    expect_files_as_remembered
    expect_sl 1 --service_id 0x555
}

test_a_push_that_no_path_can_show_returns_after_the_sweep() {
    write_files
    # Large enough for a sweep to take a while.
    start_ibsim "$FABRICS/torus/torus5x5.net"
    run_opensm
    echo 'qos_sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3' >>"$CONF"
    local sweeps
    sweeps=$(count_sweeps "$OPENSM_LOG")
    run_lines 'policy add ulp any, service-id 0x200 : 0' push "run cp $OPENSM_LOG seen"
    (($(count_sweeps seen) > sweeps)) || fail "OpenSM had not finished its sweep: $OUTPUT"
}

test_a_reload_does_not_put_their_torus_file_in_force_unasked() {
    local torus=$IBQOS_OPENSM_DIR/torus-2QoS.conf edit sweeps
    write_files
    sed "s,^torus_config.*,torus_config $torus," "$FABRICS/torus/opensm.conf" >"$CONF"
    printf 'qos-ulps\ndefault : 0\nend-qos-ulps\n' >"$POLICY"
    cp "$FABRICS/torus/torus-2QoS.conf" "$torus"
    start_ibsim "$FABRICS/torus/torus5x5.net"
    run_opensm
    run_lines 'policy add ulp any, service-id 0x200 : 8' push
    sweeps=$(count_sweeps "$OPENSM_LOG")
    local -A harms=(['s/^torus .*/torus 4 4 1/']='may stop routing' ['/^xp_link/d']='may stop routing'
        ['/^torus /a x_dateline 2']='the x dateline' ['/^torus /a y_dateline -1']='the y dateline')
    for edit in "${!harms[@]}"; do
        sed "$edit" "$FABRICS/torus/torus-2QoS.conf" >"$torus"
        expect_status 1 beside batch <<<$'policy add ulp any, service-id 0x300 : 8\npush'
        expect_contains "$OUTPUT" "${harms[$edit]}"
        expect_status 1 beside undo
        expect_contains "$OUTPUT" "${harms[$edit]}"
    done
    rm "$torus"
    expect_status 1 beside undo
    expect_contains "$OUTPUT" 'there is no such file (--disruptive allows that)'
    sed -i 's/^qos TRUE/qos FALSE/' "$CONF"
    expect_status 1 beside undo
    expect_contains "$OUTPUT" 'since QoS is off'
    sed -i 's/^qos FALSE/qos TRUE/' "$CONF"
    expect_equal "$(count_sweeps "$OPENSM_LOG")" "$sweeps" 'the number of sweeps'

    sed '/^torus /a x_dateline 2' "$FABRICS/torus/torus-2QoS.conf" >"$torus"
    expect_status 0 beside undo --disruptive
    run_lines 'policy add ulp any, service-id 0x300 : 8' push
}

test_a_restarted_opensm_is_found_again() {
    bring_up
    open_session
    ask "$RULE" push
    restart_opensm
    ask undo
    expect_sl 0 --service_id 0x200
    ask "$RULE" push
    expect_sl 2 --service_id 0x200
}

test_a_failed_push_does_not_list_the_ports_that_it_restored() {
    bring_up
    expect_status 1 sim_ibqos --reload-command 'echo not today; exit 3' batch <<<"set all low $A"$'\n'"$RULE"$'\npush'
    expect_contains "$OUTPUT" 'not today'
    (($(wc -l <<<"$OUTPUT") <= 7)) || fail "too many lines:"$'\n'"$OUTPUT"
    expect_low "$BUILT_IN" gpu01 leaf-b/P2
}

# ---- Trials ----

try_a_table_and_a_rule() {
    bring_up
    remember_files
    open_session
    begin_trial "set ca low $A" "$RULE"
    expect_low "$A" gpu01
    expect_sl 2 --service_id 0x200
}

expect_trial_gone() {
    expect_low "$BUILT_IN" gpu01 mds01
    expect_files_as_remembered
}

test_a_trial_is_taken_back_after_opensm_has_stopped() {
    try_a_table_and_a_rule
    stop_process "$OPENSM_PID"
    let_trial_lapse
    expect_trial_gone
}

test_a_trial_is_taken_back_after_opensm_has_restarted() {
    try_a_table_and_a_rule
    restart_opensm
    let_trial_lapse
    expect_trial_gone
    expect_sl 0 --service_id 0x200
}

test_a_trial_is_taken_back_around_a_new_comment() {
    try_a_table_and_a_rule
    sed -i '1i # ask the storage team first' "$POLICY" "remembered/${POLICY##*/}"
    let_trial_lapse
    expect_trial_gone
    expect_sl 0 --service_id 0x200
}

test_a_trial_is_taken_back_on_a_full_disk() {
    use_small_disk
    try_a_table_and_a_rule
    fill_disk
    let_trial_lapse
    expect_trial_gone
    expect_sl 0 --service_id 0x200
}

test_an_undo_takes_out_its_rule_where_someone_has_moved_it() {
    bring_up
    run_lines "$RULE" push
    sed -i -e '/0x200/d' -e '/^qos-ulps/a \    any, service-id 0x200 : 2' "$POLICY"
    run_lines undo
    expect_lacks "$(<"$POLICY")" 0x200
    expect_sl 0 --service_id 0x200
}

test_an_undo_keeps_the_default_partition_in_a_file_that_others_now_use() {
    write_files
    rm "$PARTITIONS"
    bring_up
    run_lines 'policy add partition Default=0x7fff, ipoib, sl=1 : ALL=full;' push
    add_their_partition
    run_lines undo
    expect_sl 0 --pkey 0xffff
    expect_sl 0 --pkey 0x8042
    expect_lacks "$(<"$PARTITIONS")" sl=1
}

test_a_policy_that_was_pushed_with_qos_off_is_put_in_force_once_that_is_saved() {
    write_files
    echo 'qos FALSE' >"$CONF"
    bring_up
    run_lines "$RULE" push 'option qos TRUE' save push
    expect_sl 2 --service_id 0x200
}

run_tests
