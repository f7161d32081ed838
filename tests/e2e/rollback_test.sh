#!/bin/bash
# `rollback` beside a running OpenSM: the ports, the three files and the SA as they were before a push.
# shellcheck source=tests/e2e/beside.sh
. "$(dirname "$0")/beside.sh"

remember_all() {
    remember_files
    dump_tables >tables
}

expect_all_as_remembered() {
    expect_files_as_remembered
    diff -u tables <(dump_tables) >&2 || fail 'the tables have changed'
}

# usage: roll_out [LINE...]    From QoS off, with no policy and no partitions file.
roll_out() {
    mkdir "$IBQOS_OPENSM_DIR"
    printf '# as installed\nqos FALSE\nsm_priority 3\n' >"$CONF"
    bring_up
    remember_all
    run_lines 'option qos TRUE' save 'policy add partition Default=0x7fff, ipoib, sl=2 : ALL=full;' "$@" push
}

test_a_first_rollout_is_taken_out_of_the_sa() {
    roll_out
    expect_sl 2 --pkey 0xffff
    expect_status 0 beside rollback 1
    expect_sl 0 --pkey 0xffff
    expect_all_as_remembered
}

test_a_first_rollout_leaves_qos_off_and_no_new_files() {
    roll_out 'policy add ulp default : 0' "$RULE" "set ca low $A"
    expect_sl 2 --service_id 0x200
    expect_low "$A" gpu01
    expect_status 0 beside rollback 1
    expect_all_as_remembered
    expect_sl 0 --service_id 0x200
    reload_opensm
    expect_all_as_remembered
}

test_the_original_comes_back_after_saves_have_replaced_its_backup() {
    roll_out
    run_lines "set ca low $A" push
    expect_status 0 beside save --live
    expect_contains "$(<"$CONF.bak")" 'qos TRUE'
    expect_status 0 beside rollback 1
    expect_all_as_remembered
}

test_a_push_that_was_undone_from_under_a_later_one_does_not_come_back() {
    bring_up
    remember_all
    run_lines "set ca low $A" push "set gpu01 low $B" push 'undo 1 --overwrite' 'rollback 1'
    expect_all_as_remembered
}

test_a_masters_first_rollout_leaves_nothing_to_save() {
    mkdir "$IBQOS_OPENSM_DIR"
    echo '# as installed' >"$CONF"
    start_ibsim "$FABRICS/two-switch.net"
    open_session_with --master
    remember_all
    ask 'class set lustre=30 ipoib=10' push save 'rollback 1'
    expect_lacks "$OUTPUT" 'not pushed'
    ask save
    expect_contains "$OUTPUT" 'nothing to save'
    expect_all_as_remembered
}

test_later_pushes_and_saves_go_and_earlier_ones_stay() {
    bring_up
    run_lines "set swe low $B" save push
    remember_all
    run_lines "set ca low $A" "$RULE" push save
    run_lines "set gpu01 low $B" 'policy add partition lab=0x43 : ALL=full;' push save
    expect_status 0 beside rollback 2 --json
    expect_json .ok true
    expect_all_as_remembered
    expect_sl 0 --service_id 0x200
    expect_sl '' --pkey 0x8043
    expect_status 0 beside history --json
    expect_json '[.pushes[] | select(.push <= 3) | .state]' '["undone","undone","live"]'
}

test_a_session_goes_on_from_what_it_has_rolled_back_to() {
    bring_up
    remember_all
    open_session
    ask "set ca low $A" "$RULE" push save 'rollback 1' diff save
    expect_all_as_remembered
}

test_the_save_of_a_push_that_is_already_undone_is_reversed() {
    bring_up
    remember_all
    run_lines "set ca low $A" push save undo
    expect_contains "$(<"$CONF")" "$A"
    expect_status 0 beside rollback 1
    expect_all_as_remembered
}

test_lines_that_others_have_added_since_are_kept() {
    bring_up
    run_lines "set ca low $A" "$RULE" 'policy add partition lab=0x43 : ALL=full;' push save
    echo 'sm_priority 3 # theirs' >>"$CONF"
    add_their_rule
    add_their_partition
    expect_status 0 beside rollback 1
    expect_equal "$(<"$CONF")" $'# ours\nqos TRUE\nsm_priority 3 # theirs'
    expect_equal "$(grep -o '0x.*' "$POLICY")" $'0x555 : 1\n0x300 : 3'
    expect_equal "$(<"$PARTITIONS")" $'Default=0x7fff, ipoib : ALL=full;\ntenant=0x42 : ALL=full;'
    expect_sl 3 --service_id 0x300
    expect_sl 0 --pkey 0x8042
    expect_low "$BUILT_IN" gpu01
}

test_a_saved_key_that_someone_has_changed_is_a_conflict() {
    bring_up
    run_lines "set ca low $A" push save
    sed -i "s/$A/$B/" "$CONF"
    remember_files
    expect_status 1 beside rollback 1
    expect_contains "$OUTPUT" conflict
    expect_status 1 beside rollback 1
    expect_files_as_remembered
}

test_a_number_that_names_no_push_changes_nothing() {
    bring_up
    run_lines "set ca low $A" push save
    remember_all
    expect_status 1 beside rollback 7
    expect_all_as_remembered
}

test_the_journal_holds_no_secret_and_no_comment_of_opensm_conf() {
    bring_up
    printf '%s\n' 'm_key 0x5ec2e7aa01' 'sm_key 0x5ec2e7aa02' 'sa_key 0x5ec2e7aa03' '# hunter2' \
        "qos_ca_vlarb_low $BUILT_IN # swordfish" >>"$CONF"
    remember_files
    run_lines "set ca low $A" push save
    expect_contains "$(<"$CONF")" "$A # swordfish"
    expect_status 0 beside rollback 1
    expect_files_as_remembered

    local journal=$XDG_STATE_HOME/ibqos/journal secret
    expect_equal "$(head -n 1 "$journal")" 'ibqos journal 2'
    # The journal keeps texts in hexadecimal.
    for secret in 5ec2e7aa hunter2 swordfish; do
        expect_lacks "$(<"$journal")" "$secret"
        expect_lacks "$(<"$journal")" "$(printf %s "$secret" | od -An -tx1 | tr -d ' \n')"
    done
}

test_a_comment_on_a_saved_key_outlasts_the_rollback() {
    bring_up
    run_lines "set ca low $A" push save
    sed -i '/^qos_ca_vlarb_low/s/$/ # theirs/' "$CONF"
    chmod 444 "$CONF"
    expect_status 1 beside rollback 1
    expect_contains "$OUTPUT" 'is read-only'
    beside rollback 1 --force
    expect_equal "$(<"$CONF")" $'# ours\nqos TRUE\n# theirs'
}

run_tests
