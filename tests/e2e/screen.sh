# shellcheck shell=bash
# For tests of the console; source this instead of lib.sh.
#
# expect_screen compares the screen with a file of tests/screens/. To write those files anew, run
# the test with UPDATE_SCREENS=1, and read the difference before committing it.

# shellcheck source=tests/e2e/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# usage: start_console COLUMNS ROWS COMMAND...    Returns once the first screen is up.
start_console() {
    # The console keeps standard error for its log, so a sanitizer's report needs a file.
    local report=log_path=$SCRATCH/sanitizer
    start_terminal "$1" "$2" env "ASAN_OPTIONS=$ASAN_OPTIONS:$report" "UBSAN_OPTIONS=$report" \
        "TSAN_OPTIONS=$TSAN_OPTIONS:$report" "${@:3}"
    await_screen '7 Lear'
}

# usage: start_demo COLUMNS ROWS [OPTION...]
# On the stepped clock, 10 seconds in. It is the default demo unless an option names a fabric.
start_demo() {
    local fabric=(--demo)
    [[ " ${*:3} " != *' --demo'* && " ${*:3} " != *' --topology'* ]] || fabric=()
    start_console "$1" "$2" "$IBQOS" "${fabric[@]}" --stepped-clock "${@:3}"
    run_command 'sleep 10'
}

show_sanitizer_reports() {
    cat "$SCRATCH"/sanitizer.* 2>/dev/null || true
}

holds_or_console_ended() {
    "$@" || [[ -e $SCRATCH/terminal.status ]]
}

# usage: await COMMAND...    Like wait_until, but fails at once, with the screen, if the console ends.
await() {
    if ! (wait_until holds_or_console_ended "$@") || { [[ -e $SCRATCH/terminal.status ]] && ! "$@"; }; then
        fail "not so: $*"$'\n'"$(screen_text)"$'\n'"$(show_sanitizer_reports)"
    fi
}

# usage: await_screen EXTENDED_REGEX
await_screen() {
    await screen_has "$1"
}

screen_lacks() {
    ! screen_has "$1"
}

is_idle() {
    screen_lacks '^:|Esc cancels *$|cancelling *$'
}

# Waits until every key so far has been handled and no command is running. No prompt or question
# may be open.
settle() {
    type_text ':#settling'
    await_screen '^:#settling'
    press C-c
    await is_idle
}

# usage: run_command LINE    Types it at the prompt, and waits until it is done.
# `run_command 'sleep 5'` moves a stepped clock.
run_command() {
    type_text ":$1"
    press Enter
    settle
}

# usage: keys KEY...    Presses them, and settles.
keys() {
    press "$@"
    settle
}

# usage: click COLUMN ROW [BUTTON]    Both count from 1. Buttons 64 and 65 are the wheel.
click() {
    local place
    printf -v place '%x %x' $((32 + $1)) $((32 + $2))
    # shellcheck disable=SC2046,SC2086 # a byte a word: ESC [ M, the button, the place
    tmux_here send-keys -t test -H 1b 5b 4d $(printf %x $((32 + ${3:-0}))) $place \
        $( ((${3:-0})) || echo 1b 5b 4d 23 $place)
}

# Until the console has redrawn, tmux shows the old screen cut to size: await what you expect.
resize_terminal() {
    tmux_here resize-window -t test -x "$1" -y "$2"
}

# What differs between runs is masked: the scratch folder, and whatever $SCREEN_MASK's sed script
# replaces.
masked_screen() {
    screen_text | sed -E -e 's/ibqos-test\.[A-Za-z0-9]{6}/ibqos-test.XXXXXX/g' \
        -e "${SCREEN_MASK:-}" -e 's/ +$//'
}

screen_is() {
    cmp -s <(masked_screen) "$1"
}

screen_is_steady() {
    masked_screen >"$1"
    sleep 1
    screen_is "$1"
}

# usage: expect_screen NAME    Waits for the screen to be tests/screens/NAME.COLUMNSxROWS.txt.
expect_screen() {
    local file
    file=$ROOT/tests/screens/$1.$(tmux_here display -p -t test '#{pane_width}x#{pane_height}').txt
    if [[ -n ${UPDATE_SCREENS:-} ]]; then
        await screen_is_steady "$file"
    elif ! (PATIENCE=${PATIENCE:-30} await screen_is "$file") 2>/dev/null; then
        fail "the screen differs:"$'\n'"$(masked_screen | diff -u "$file" - 2>&1)$(show_sanitizer_reports)"
    fi
}

# usage: expect_screens NAME    At 80x24 and at 160x48; it leaves the terminal at 80x24.
expect_screens() {
    resize_terminal 80 24
    expect_screen "$1"
    resize_terminal 160 48
    expect_screen "$1"
    resize_terminal 80 24
}

# usage: expect_console_ended STATUS
expect_console_ended() {
    wait_until test -s "$SCRATCH/terminal.status"
    [[ $(<"$SCRATCH/terminal.status") == "$1" ]] ||
        fail "the console ended with $(<"$SCRATCH/terminal.status"), not $1:" \
            $'\n'"$(screen_text)"$'\n'"$(show_sanitizer_reports)"
}

# Quits whatever would be lost, and fails if a sanitizer has anything to say.
quit_console() {
    type_text ':quit'
    press Enter
    await screen_has_question_or_ended
    [[ -e $SCRATCH/terminal.status ]] || press y
    expect_console_ended 0
}

screen_has_question_or_ended() {
    [[ -e $SCRATCH/terminal.status ]] || screen_has 'Quit anyway'
}

# usage: take_picture FILE.svg
take_picture() {
    # shellcheck disable=SC2046 # two words
    screen_text -e -N | "$TOOLS/screen_to_svg" $(tmux_here display -p -t test '#{pane_width} #{pane_height}') >"$1"
}
