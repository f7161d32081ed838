#!/bin/bash
# What is edited, what is in force and what is on disk: `diff`, `history` and `save` keep them apart.
# shellcheck source=tests/e2e/beside.sh
. "$(dirname "$0")/beside.sh"

SIMULATED=(--topology "$FABRICS/two-switch.net")

# usage: simulate [OPTION...] -- LINE...    A batch on the simulated fabric, with opensm.conf.
simulate() {
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    printf '%s\n' "${@:2}" | ibqos "${SIMULATED[@]}" -F opensm.conf "${options[@]}" batch
}

# usage: with_file_limit KIB COMMAND...
with_file_limit() (
    ulimit -f "$1"
    "${@:2}"
)

# ---- diff and history ----

test_diff_compares_with_the_disk_and_not_with_an_unsaved_key() {
    bring_up
    open_session
    ask "option qos_ca_vlarb_low $A" push
    expect_refused 'diff --json'
    expect_json '[.differences[] | .live, .files, (.ports | length)]' "[\"$A\",\"$BUILT_IN\",4]"
    ask save diff
}

test_diff_compares_with_a_file_that_someone_has_changed() {
    bring_up
    open_session
    echo "qos_ca_vlarb_low $A" >>"$CONF"
    expect_refused 'diff --json'
    expect_json '[.differences[] | .live, .files, (.ports | length)]' "[\"$BUILT_IN\",\"$A\",4]"
    reload_opensm
    ask reload diff
}

test_history_counts_the_ports_that_have_lost_a_push() {
    bring_up
    run_lines "set ca low $A" push "set gpu01 low $B" push
    expect_status 0 beside history --json
    expect_json '[.pushes[].lost]' '[0,0]'
    restart_opensm
    expect_status 0 beside history --json
    expect_json '[.pushes[] | .state, .lost, .all_lost]' '["live",1,true,"live",3,true]'
}

test_history_shows_that_someone_has_removed_a_pushed_rule() {
    bring_up
    open_session
    ask "$RULE" push 'history --json'
    expect_json '.pushes[0].lines_lost' false
    sed -i /0x200/d "$POLICY"
    reload_opensm
    ask 'history --json'
    expect_json '.pushes[0].lines_lost' true
}

test_history_does_not_call_live_a_rule_that_ended_with_its_master() {
    write_files
    start_ibsim "$FABRICS/two-switch.net"
    expect_status 0 sim_ibqos --master batch <<<"$RULE"$'\npush\nhistory --json'
    expect_json 'select(.pushes) | .pushes[0].state' live
    expect_status 0 sim_ibqos history --json
    expect_json '.pushes[0].state' lost
}

# ---- What is saved ----

test_saving_the_live_tables_does_not_lose_the_draft() {
    bring_up
    run_lines "set all low $A" save 'save --live' push save
    expect_contains "$(<"$CONF")" "$A"
    restart_opensm
    expect_low "$A" gpu01 leaf-a/P3
}

test_a_table_that_was_undone_from_a_shell_is_not_saved() {
    bring_up
    remember_files
    open_session
    ask "set ca low $A" push
    expect_status 0 beside undo
    ask save
    expect_files_as_remembered
    expect_low "$BUILT_IN" gpu01
}

test_the_commonest_table_is_saved_as_the_key_and_the_exception_as_a_scope() {
    bring_up
    run_lines "set ca low $A" "set gpu01 low $B" push save
    expect_contains "$(<"$CONF")" "qos_ca_vlarb_low $A"
    expect_equal "$(grep -o 'vlarb-low:.*' "$POLICY")" "vlarb-low: $B" 'what the scopes hold'
    restart_opensm
    expect_low "$A" gpu02 oss01 mds01
    expect_status 0 beside apply
    expect_low "$B" gpu01
}

test_a_port_that_was_never_edited_keeps_its_table_when_the_key_changes() {
    bring_up
    run_lines "set gpu0* low $A" "set oss01 low $A" push save
    expect_contains "$(<"$CONF")" "qos_ca_vlarb_low $A"
    expect_status 0 beside diff
    expect_low "$BUILT_IN" mds01
}

gpu01_is_active() {
    [[ $(on_sim smpquery -D portinfo 0,1 1) =~ LinkState:\.*Active ]]
}

test_as_master_a_port_that_returns_gets_the_table_that_was_applied() {
    write_files
    start_ibsim "$FABRICS/two-switch.net"
    open_session_with --master
    wait_until gpu01_is_active
    ask "option qos_ca_vlarb_low $A" save apply
    expect_low "$A" gpu01
    ibsim_say 'Unlink "leaf-a"[1]'
    wait_until grep -q 'leaf-a/P1' session.log
    ibsim_say 'ReLink "leaf-a"[1]'
    wait_until gpu01_is_active
    expect_low "$A" gpu01
}

test_a_key_that_solve_has_overruled_is_not_saved() {
    printf 'qos TRUE\nmax_op_vls 2\nqos_high_limit 0\nqos_vlarb_high 0:0\nqos_vlarb_low 0:64,1:192\n' >opensm.conf
    cp opensm.conf before
    # Whether a push with nothing to write counts as a failure does not matter here.
    simulate --master -- 'option qos_vlarb_low 0:128,1:64' 'solve 0=25 1=75 --target all' push save >answers 2>&1 || true
    expect_contains "$(tail -n 1 answers)" ok
    expect_equal "$(<opensm.conf)" "$(<before)" opensm.conf
}

test_fixes_are_not_saved_during_a_trial() {
    printf 'qos TRUE\nqos_swe_high_limit: 4\n' | tee opensm.conf >before
    simulate -- "set ca low $A" 'push --confirm 600' 'check --fix' 'run cp opensm.conf seen' confirm 'check --fix' \
        >answers 2>&1 || true
    expect_equal "$(<seen)" "$(<before)" 'opensm.conf during the trial'
    expect_contains "$(<opensm.conf)" 'qos_swe_high_limit 4'
}

# ---- How it is saved ----

test_a_read_only_file_is_replaced_only_when_that_is_meant() {
    echo 'qos TRUE' >opensm.conf
    chmod 444 opensm.conf
    expect_status 1 simulate -- "set ca low $A" save
    expect_equal "$(<opensm.conf)" 'qos TRUE'
    expect_status 0 simulate -- "set ca low $A" 'save --force'
    expect_contains "$(<opensm.conf)" "$A"
    expect_equal "$(stat -c %a opensm.conf)" 444
}

test_a_group_writable_file_of_another_owner_is_saved() {
    ((EUID == 0)) || fail 'this test needs root, to make a file that belongs to someone else'
    # The other user may not be able to reach the source tree.
    install -m 755 "$IBQOS" ibqos
    install -m 644 "$FABRICS/two-switch.net" fabric.net
    chmod 755 .
    install -d -o 65534 theirs
    local mode
    for mode in 775 755; do
        install -d -m "$mode" -g 65534 "$mode"
        install -m 664 -g 65534 <(echo 'qos TRUE') "$mode/opensm.conf"
        expect_status 0 setpriv --reuid 65534 --regid 65534 --clear-groups env "TMPDIR=$PWD/theirs" \
            ./ibqos --topology fabric.net -F "$mode/opensm.conf" batch <<<"set ca low $A"$'\nsave'
        expect_equal "$(<"$mode/opensm.conf")" $'qos TRUE\n'"qos_ca_vlarb_low $A"
        expect_equal "$(stat -c '%u:%g %a' "$mode/opensm.conf")" '0:65534 664'
    done
}

test_a_save_that_fails_halfway_names_the_files_that_it_wrote() {
    local big file
    for big in "$CONF" "$POLICY" "$PARTITIONS"; do
        write_files
        seq -f '# comment %g, to make this file too large to write' 2000 >>"$big"
        remember_files
        printf '%s\n' "set ca low $A" "$RULE" 'policy add partition lab=0x43 : ALL=full;' save >script
        expect_status 1 with_file_limit 32 \
            ibqos "${SIMULATED[@]}" -F "$CONF" -Y "$POLICY" --partitions "$PARTITIONS" batch script
        cmp "$big" "remembered/${big##*/}"
        for file in "$CONF" "$POLICY" "$PARTITIONS"; do
            cmp -s "$file" "remembered/${file##*/}" || expect_contains "$(sed -n '/^error/,$p' <<<"$OUTPUT")" "$file"
        done
    done
}

test_a_save_to_a_full_disk_leaves_whole_files_and_can_be_repeated() {
    use_small_disk
    bring_up
    remember_files
    open_session
    ask "set ca low $A" push
    fill_disk
    try save
    [[ $VERDICT == ok ]] || expect_files_as_remembered
    rm "$SMALL_DISK/filler.bak"
    ask save
    expect_equal "$(<"$CONF")" $'# ours\nqos TRUE\n'"qos_ca_vlarb_low $A"
}

# ---- What writes nothing, or cannot write ----

test_a_preset_is_a_what_if_when_read_only() {
    echo 'qos TRUE' >opensm.conf
    expect_status 0 simulate --read-only -- 'preset equal-lanes ca' 'run echo ---' 'show gpu01 --json'
    OUTPUT=${OUTPUT##*---}
    expect_json '.ports[0] | [.low, .draft != null]' "[\"$BUILT_IN\",true]"
    expect_status 2 simulate --read-only -- 'preset equal-lanes ca' push
    expect_equal "$(<opensm.conf)" 'qos TRUE'
}

test_counters_fails_when_its_recording_does() {
    local counters=(ibqos --demo --stepped-clock counters gpu01 --count 20)
    expect_status 0 "${counters[@]}" --record whole.jsonl
    # Room for the start of it.
    expect_status 1 with_file_limit $(($(stat -c %s whole.jsonl) * 3 / 4 / 1024)) "${counters[@]}" --record cut.jsonl
}

run_tests
