#!/bin/bash
# The Policy and Checks views, as an operator uses them.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

# usage: retype TEXT    Replaces the text at an open prompt.
retype() {
    press C-u
    type_text "$1"
}

test_policy_screen() {
    start_demo 80 24
    keys 4
    expect_screens policy
    keys m
    expect_screen policy-queries
    quit_console
}

test_policy_screen_with_findings() {
    start_demo 80 24 --demo=srp
    keys 4
    expect_screens policy-findings
    quit_console
}

test_checks_screen_and_its_keys() {
    start_demo 80 24 --demo=srp
    keys 5
    expect_screens checks
    keys Enter
    await_screen '^>✗ +5 qos_vlarb_low'
    keys 5 o
    await_screen '\[2 Port\]'
    keys 5 f
    await_screen 'add 0:1: done in opensm.conf and staged on 18 ports, not saved yet'
    await_screen '0 errors'
    quit_console
}

test_a_click_selects_a_second_opens_and_escape_comes_back() {
    start_demo 80 24 --demo=srp
    keys 5
    click 20 7
    await_screen '^>! qos-policy.conf:5'
    click 20 7
    await_screen '^>! +5 ipoib'
    click 20 10
    await_screen '^> +4 srp'
    click 20 10
    await_screen '^[A-Za-z ]+: srp, target-port-guid'
    press Escape
    await_screen 'p push'
    press Escape
    await_screen '\[5 Checks\]'
    press Escape
    await_screen '\[1 Fabric\]'
    quit_console
}

test_read_only_promises_no_push_and_a_path_shows_its_syntax() {
    start_demo 80 24 --read-only
    keys 4 +
    await_screen 'Edited, as a what-if'
    press t
    await_screen 'Esc cancel +SRC DST \[--pkey P\]'
    press Escape
    await_screen 'Enter edit'
    quit_console
}

test_a_line_that_is_no_item_is_listed_and_mended() {
    cp "$CASES"/unknown-ulp-keyword/*.conf .
    start_console 80 24 "$IBQOS" --topology "$FABRICS/two-switch.net" --stepped-clock \
        -F opensm.conf -Y qos-policy.conf
    keys 5 Enter
    expect_screen policy-dropped
    keys f
    await_screen 'any, service-id 0x10603db +SL2'
    await screen_lacks 'drops'
    quit_console
}

test_a_class_gets_more_by_one_key() {
    start_demo 80 24
    keys 4 +
    await_screen '^> +mpi +SL1→VL1 +55% +5[5-9]\.[0-9]% '
    keys p
    run_command 'sleep 5'
    await_screen '^> +mpi +SL1→VL1 +55% +5[5-9]\.[0-9]% +[5-9][0-9]\.[0-9]% '
    press a
    type_text 'lustre=60'
    press Enter
    await_screen 'add up to 115%'
    retype 'lustre=20'
    press Enter
    await_screen 'lustre +SL3→VL3 +20% .*port 987'
    keys z
    await screen_lacks 'lustre +SL3'
    quit_console
}

test_an_sl_is_changed_pushed_and_undone() {
    start_demo 80 24
    keys 4 Right Down +
    await_screen 'service-id 0x10603dc +SL3→VL3'
    await_screen 'Edited: p applies it'
    keys p
    await_screen 'The first match wins'
    run_command 'sleep 5'
    keys m
    await_screen 'service 0x10603dc +SL3'
    keys m u
    await_screen 'service-id 0x10603dc +SL2→VL2'
    quit_console
}

test_typing_is_checked_and_a_table_is_staged() {
    start_demo 80 24
    keys 4 Right Right Right Right Right Right Down Down Down
    press Enter
    retype '0:64,1:192,3:64'
    await_screen 'SL2 maps to VL2, which has no weight'
    retype '0:64,1:300'
    press Enter
    await_screen '^qos_vlarb_low: 0:64,1:300'
    await_screen 'weight'
    press Escape
    await screen_lacks 'As typed'
    press Enter
    retype '0:64,1:64,2:128,3:64'
    press Enter
    await_screen 'opensm.conf edited and staged on [0-9]+ ports'
    keys p
    run_command 'show gpu01'
    await_screen 'low +0:64,1:64,2:128,3:64'
    press q
    quit_console
}

test_items_are_added_moved_deleted_and_tried() {
    start_demo 80 24
    keys 4 Right Down
    press a
    type_text 'any, service-id 0x10603dc : 1'
    await_screen 'This rule never matches'
    press Enter
    await_screen '^>! 20 any, service-id 0x10603dc +SL1'
    keys K
    await_screen '^>  19 any, service-id 0x10603dc +SL1'
    press t
    retype 'gpu01 oss01 --service-id 0x10603dc'
    press Enter
    await_screen 'match +line 19'
    await_screen 'SL 1,'
    press Escape
    await_screen 'Port groups'
    keys d
    await screen_lacks '0x10603dc +SL1'
    keys z
    await_screen '0x10603dc +SL1'
    quit_console
}

test_the_editor_gets_unsaved_edits_and_no_key() {
    printf 'qos TRUE\nm_key 0x5ec2e7\nqos_high_limit 0\n' >opensm.conf
    # shellcheck disable=SC2016 # for the editor's own shell
    printf '#!/bin/bash\ncp "${*: -1}" "%s/seen"\necho "qos_vlarb_high 0:0" >>"${*: -1}"\n' "$PWD" >editor
    chmod +x editor
    start_console 80 24 env "EDITOR=$PWD/editor" "$IBQOS" --topology "$FABRICS/two-switch.net" \
        --stepped-clock -F opensm.conf
    run_command 'option qos_high_limit 7'
    press 4 Right Right Right Right Right Right e
    await_screen 'opensm.conf edited.*, not saved yet'
    expect_contains "$(<seen)" 'qos_high_limit 7'
    expect_lacks "$(<seen)" 5ec2e7
    expect_contains "$(<opensm.conf)" 'qos_high_limit 0'
    keys w
    expect_contains "$(<opensm.conf)" $'m_key 0x5ec2e7\nqos_high_limit 7\nqos_vlarb_high 0:0'
    quit_console
}

run_tests
