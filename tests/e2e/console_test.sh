#!/bin/bash
# The console's frame: the prompt, help, themes, and every way out.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

# Runs the demo from a shell that notes its process and the terminal's modes around it.
start_watched_demo() {
    # shellcheck disable=SC2016 # for the inner shells
    start_console 80 24 bash -c 'ulimit -c 0; stty -g >before
        bash -c "echo \$\$ >pid; exec \"\$@\"" - "$@"; status=$?; stty -g >after; exit $status' \
        - "$IBQOS" --demo --stepped-clock
}

# The alternate screen, the cursor and the mouse.
terminal_flags() {
    tmux_here display -p -t test '#{alternate_on}#{cursor_flag}#{mouse_any_flag}'
}

has_flags() {
    [[ $(terminal_flags) == "$1" ]]
}

test_the_terminal_is_restored_on_every_way_out() {
    local way
    for way in q:0 F10:0 C-c:0 TERM:0 INT:0 QUIT:131 ABRT:134; do
        start_watched_demo
        await has_flags 101
        case $way in [A-Z][A-Z]*) kill -s "${way%:*}" "$(<pid)" ;; *) press "${way%:*}" ;; esac
        wait_until test -s terminal.status
        # The thread sanitizer ends an aborted program with a status of its own.
        [[ $way == ABRT* ]] || expect_console_ended "${way#*:}"
        expect_equal "$(<after)" "$(<before)" "the terminal's modes after $way"
        await has_flags 010
    done
}

test_suspending_gives_the_shell_its_terminal() {
    start_terminal 80 24 env PS1='shell> ' bash --norc -i
    type_text "$(printf %q "$IBQOS") --demo --stepped-clock"$'\n'
    await_screen '7 Learn'
    press C-z
    await_screen Stopped
    await has_flags 010
    type_text $'fg\n'
    await has_flags 101
    keys 2
    await_screen '\[2 Port\]'
    press q
    await has_flags 010
}

test_a_hang_up_ends_it_but_sighup_reloads_a_master() {
    start_watched_demo
    kill -HUP "$(<pid)"
    await_screen 'SIGHUP: the files were read again'
    tmux_here kill-server
    wait_until has_ended "$(<pid)"
}

test_it_needs_a_terminal_that_it_can_draw_on() {
    expect_status 2 ibqos --demo </dev/null
    expect_contains "$OUTPUT" 'needs a terminal'
    start_terminal 80 24 env TERM=dumb "$IBQOS" --demo
    expect_console_ended 2
    await_screen 'cannot draw on a terminal of type "dumb"'
}

test_the_editor_borrows_the_terminal() {
    # shellcheck disable=SC2016 # for the editor
    printf '#!/bin/sh\necho "editing $1"; read -r line; echo "# $line" >>"$2"\n' >editor
    chmod +x editor
    start_console 80 24 env "EDITOR=$PWD/editor" "$IBQOS" --demo --stepped-clock
    press 4 e
    await_screen '^editing \+[0-9]+'
    await has_flags 010
    type_text $'a comment\n'
    await has_flags 101
    await_screen '\[4 Policy\]'
    quit_console
}

test_what_libraries_print_goes_to_the_log() {
    start_watched_demo
    echo 'ibwarn: something odd' >"/proc/$(<pid)/fd/2"
    settle
    screen_lacks 'something odd'
    press L
    await_screen 'ibwarn: something odd'
}

test_the_prompt_completes_and_recalls() {
    start_demo 80 24
    type_text $':por\tleaf\t'
    await_screen 'leaf1 +leaf2 +leaf3 +leaf4'
    type_text $'3/P1\t'
    await_screen 'leaf3/P1 +leaf3/P10'
    press Enter
    await_screen '^ leaf3/P1 → '
    type_text $':set swe lo\t'
    await_screen '^:set swe low$'
    press C-u
    type_text $'predict --mt\t'
    await_screen '^:predict --mtu$'
    press C-u
    type_text $'learn cre\t'
    await_screen '^:learn credits$'
    press C-u
    type_text $'policy set level sto\t'
    await_screen '^:policy set level storage$'
    press C-u
    type_text $'class set mp\t40'
    await_screen '^:class set mpi=40$'
    press C-u Up Left Left Left BSpace 2
    await_screen '^:port leaf2/P1$'
    press Enter
    await_screen '^ leaf2/P1 → '
    run_command 'psuh'
    await_screen 'did you mean push\?'
    run_command 'port laef1'
    await_screen 'did you mean leaf1\?'
    quit_console
}

test_searching_the_history_and_a_question_that_has_none() {
    start_demo 80 24
    press : C-r e e
    await_screen 'reverse-i-search.*sleep 10'
    press C-c / C-r e e
    await_screen "reverse-i-search.*ee':$"
    keys C-c
    quit_console
}

test_a_long_line_scrolls_and_a_paste_presses_no_keys() {
    start_demo 80 24
    type_text ":mark $(printf 'é%.0s' {1..100})end"
    await_screen '^:…é+end$'
    press C-c
    keys 2 +
    tmux_here set-buffer 'pq' \; paste-buffer -p -t test
    await_screen 'Pasted text is ignored'
    await_screen 'not pushed'
    quit_console
}

test_the_screen_moves_while_typing_and_escape_cancels() {
    start_console 80 24 "$IBQOS" --demo
    type_text ':sleep 1000'
    await_screen 'VL0 .*Gb/s'
    screen_text >earlier
    await screen_differs_from earlier
    press Enter
    await_screen 'sleep 1000 +Esc cancels'
    press 2
    await_screen '\[2 Port\]'
    press Escape
    await is_idle
    quit_console
}

screen_differs_from() {
    ! cmp -s <(screen_text) "$1"
}

test_quitting_asks_about_unpushed_edits() {
    start_demo 80 24
    press 2 + q
    await_screen 'edits to 1 port are not pushed'
    keys n
    press q y
    expect_console_ended 0
}

test_read_only_shows_in_the_bars_and_the_help() {
    start_demo 80 24 --read-only
    keys 2 + p
    await_screen 'push: not in read-only mode'
    expect_contains "$(screen_text | tail -n 1)" 'read-only'
    expect_lacks "$(screen_text | tail -n 1)" 'push'
    await_screen '128\*'
    resize_terminal 160 60
    press F1
    await_screen 'p +write the edits.*\(not in'
    quit_console
}

test_the_learn_view_writes_nothing() {
    start_demo 80 24
    keys 2 + 7 p
    run_command push
    await_screen 'push: not in the Learn view'
    await_screen 'not pushed'
    quit_console
}

test_help_and_long_output_open_in_a_pager() {
    start_demo 80 24
    keys 2 '?'
    SCREEN_MASK='s/─+ 1-19 of [0-9]+ ─$//' expect_screen help
    keys End
    await_screen 'TARGET +all, a port type'
    keys q
    run_command 'show all --json'
    await_screen '─ show all --json ─.* 1-19 of'
    press Escape
    await_screen 'Low priority'
    press Escape
    await_screen '\[1 Fabric\]'
    quit_console
}

test_the_mouse_clicks_and_scrolls() {
    start_demo 80 24
    click 26 2
    await_screen '\[2 Port\]'
    click 50 10 65
    await_screen '> +2 +1 '
    click 15 6
    await_screen '3▾'
    click 3 24
    await_screen '[Nn]othing to push'
    quit_console
}

test_a_small_terminal_gets_a_notice() {
    start_demo 80 24
    resize_terminal 40 10
    await_screen 'too small: 40x10'
    resize_terminal 60 16
    await_screen '7 Lear'
    resize_terminal 20 5
    await_screen 'too'
    press q
    expect_console_ended 0
}

colours_are() {
    grep -qE -- "$1" <<<"$(screen_text -e)"
}

test_themes_switch_live_and_a_bad_one_names_its_line() {
    mkdir -p config/ibqos/themes
    printf '[theme]\nversion = 1\n[256-colours]\ntext = 15 on 53\n' >config/ibqos/themes/plum.theme
    printf '[theme]\nversion = 1\n[8-colours]\ntxet = red\n' >bad.theme
    start_demo 80 24
    await colours_are '48;5;234'
    run_command 'theme light'
    await colours_are '48;5;231'
    type_text $':theme pl\t\n'
    await colours_are '48;5;53'
    run_command 'theme bad.theme'
    await_screen 'bad.theme:4: there is no role "txet"; did you mean text\?'
    colours_are '48;5;53'
    quit_console
    expect_status 2 ibqos --demo --theme ligth
    expect_contains "$OUTPUT" 'did you mean light?'
}

test_plainer_terminals() {
    start_console 80 24 env TERM=screen "$IBQOS" --demo --stepped-clock
    await colours_are $'\e\\[36m'
    ! colours_are '[34]8;5;' || fail 'an 8-colour terminal got more'
    quit_console
    local plain
    for plain in NO_COLOR=1 TERM=vt100; do
        start_console 80 24 env "$plain" "$IBQOS" --demo --stepped-clock
        ! colours_are $'\e\\[([0-9]+;)*(3[1-68]|4[1-8])' || fail "colours with $plain"
        quit_console
    done
}

expect_only_ascii() {
    local view
    resize_terminal 160 48
    for view in 1 2 3 4 5 6 7; do
        keys "$view"
        ! screen_text | grep -P '[^\x00-\x7f]|\?\?' || fail "view $view is not plain ASCII"
    done
    quit_console
}

test_ascii_by_option_and_by_locale() {
    start_demo 80 24 --ascii
    expect_screen fabric-ascii
    expect_only_ascii
    start_console 80 24 env LC_ALL=C "$IBQOS" --demo --stepped-clock
    expect_only_ascii
}

test_lessons_need_no_fabric() {
    start_console 80 24 "$IBQOS" learn
    await_screen '\[7 Learn\]'
    await_screen '\(simulated\)'
    quit_console
}

test_a_replay_opens_every_view_and_pushes_nothing() {
    echo 'sleep 20' | ibqos --demo --stepped-clock --record run.jsonl batch >/dev/null
    start_console 80 24 "$IBQOS" --replay run.jsonl
    await_screen 'replay of run.jsonl'
    keys 3 4 5 6 7 1 2
    await_screen 'Low priority'
    keys p
    await_screen 'push: not in a replay'
    quit_console
}

test_the_manual_lists_every_key() {
    "$TOOLS/list_keys" | diff <(sed -n '/^## Keys$/,$p' "$ROOT/docs/console.md") - ||
        fail 'docs/console.md is behind the tables of keys: run make keys'
}

run_tests
