#!/bin/bash
# 10,000 seeded random keys, clicks and resizes neither crash nor hang the console.
# SEED and KEYS try others.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

# No key that quits or suspends, and no colon: a line of random text must never be run, since `run`
# and `save` reach outside the simulated fabric.
TYPING=({a..p} {r..z} {A..Z} {0..9} + - '=' '<' '>' '[' ']' / % . ',' '?' é 計 Space BSpace DC Tab
    BTab Up Down Left Right Home End PPage NPage C-a C-r C-u C-w C-l F1)
POOL=("${TYPING[@]}" {0..7} {0..7} Enter Enter Enter Enter Down Down Down Right + + - p s e)
COMMANDS=('sleep 2' 'sleep 30' 'set all low 0:1,3:255' 'set swe sl2vl 0,1,2,3,15' revert show check
    'theme light' 'theme mono' 'port gpu03' 'port spine1/P0' 'mark here' 'learn 4' diff)
SIZES=('80 24' '160 48' '60 16' '61 40' '200 17' '112 30' '140 24' '59 15' '10 3' '1 1')

pick() {
    shift $((RANDOM % $#))
    PICKED=$1
}

# usage: send_random COUNT ODDS KEY...    One key in ODDS is followed by Esc, or none if that is 0.
send_random() {
    local count=$1 odds=$2 batch=() choices=("${@:3}")
    for (( ; count; count--)); do
        batch+=("${choices[RANDOM % ${#choices[@]}]}")
        ((odds)) || continue
        ((RANDOM % odds)) || batch+=(Escape C-l)
    done
    press "${batch[@]}"
}

# A command may ask its question at any time, and then takes every key until it is answered.
prompt_answers() {
    press Escape C-l Escape C-l ":#$1"
    for _ in {1..20}; do
        screen_lacks "^:#$1" || return 0
        sleep 0.02
    done
    false
}

# Esc may go to a question or a pager that has come in between. Ctrl-C could quit.
prompt_closes() {
    press Escape C-l
    sleep 0.02
    screen_lacks '^:#'
}

prompt_is_calm() {
    prompt_answers "$1" && wait_until prompt_closes && is_idle
}

test_random_keys_and_resizes() {
    local round
    start_console 80 24 env EDITOR=true "$IBQOS" --demo --stepped-clock
    RANDOM=${SEED:-1}
    for ((round = 0; round < ${KEYS:-10000} / 250; round++)); do
        pick "${SIZES[@]}"
        # shellcheck disable=SC2086 # two words
        resize_terminal $PICKED
        send_random 230 12 "${POOL[@]}"
        for _ in 1 2 3; do
            click $((RANDOM % 160 + 1)) $((RANDOM % 12 + 3)) $((RANDOM % 4 ? 0 : 64 + RANDOM % 2))
        done
        [[ ${PICKED% *} -ge 60 ]] || { resize_terminal 80 24 && await_screen '7 Learn'; }
        await prompt_is_calm "a$round"
        press :
        send_random 20 0 "${TYPING[@]}"
        await prompt_is_calm "b$round"
        pick "${COMMANDS[@]}"
        type_text ":$PICKED"
        press Enter
        await prompt_is_calm "c$round"
    done
    quit_console
}

run_tests
