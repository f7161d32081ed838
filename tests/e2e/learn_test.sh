#!/bin/bash
# The Learn view, driven by keys as a learner would.

# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

# usage: start_learning [ARGUMENT...]
start_learning() {
    start_console 80 24 env "XDG_CONFIG_HOME=$SCRATCH/config" "$IBQOS" learn "$@"
}

test_screens() {
    start_learning --demo --stepped-clock
    expect_screens learn-menu
    keys Down Down Down Down Enter Enter Down
    expect_screens learn-predict
    keys Enter . . . . . . . . . . . . . . . . . . ,
    expect_screens learn-answer
    keys Enter f
    expect_screens learn-task
    quit_console
}

test_a_lesson_from_question_to_summary() {
    start_learning weights
    keys .
    screen_lacks 'Model' || fail 'the outcome shows before the prediction'
    keys Enter Enter
    await_screen 'Not quite\. It is: A third'
    keys Enter Enter
    await_screen '\[ \] Storage gets half \(now 33.3%\)'
    keys + Right + Right + +
    await_screen 'Done!'
    keys Enter Enter
    await_screen '3\. Arbitration needs'
    keys Escape
    await_screen '64-byte credits .*done'
    quit_console
}

test_a_lesson_by_mouse() {
    start_learning
    await_screen '^ Enter go on +o copy port'
    click 20 7
    await_screen '▸ +4 +High, low'
    click 20 7
    await_screen 'Enter: predict'
    click 3 24
    await_screen 'take this choice'
    click 7 7
    await_screen '\(•\) Half'
    click 7 7
    await_screen 'Space play'
    screen_lacks 'Not quite' || fail 'the click took another choice'
    click 10 13
    await_screen 'High +\[▸1:64\]'
    quit_console
}

test_editing_a_file_and_showing_the_solution() {
    start_learning 8
    keys Enter Enter Enter Right Right +
    await_screen 'Storage uses SL2 \(now SL2\)'
    keys Down
    press e
    await_screen '^partitions: Default'
    press C-u
    type_text 'Default=0x7fff, ipoib, sl=4 : ALL=full;'
    press Enter
    await_screen 'Done!'
    keys r
    await_screen 'use SL4 \(now SL4, SL0\)'
    keys S
    await_screen 'Done!'
    quit_console
}

test_the_last_lesson_is_pushed_outside_the_view() {
    start_learning push
    keys Enter Enter Enter
    run_command 'solve 1=50 2=30 0=20 3=10 --target leaf1/P9'
    for key in p u w; do
        press "$key"
        await_screen 'not in the Learn view'
    done
    type_text ':push'
    press Enter
    await_screen 'push: not in the Learn view'
    await_screen 'mpi gets 50% \(now 60%\)'
    keys 2 p
    keys 7
    await_screen 'Done!'
    quit_console
}

test_the_first_lesson_shows_only_what_it_has_explained() {
    start_learning 1
    keys Enter Enter . Up Up Up
    await_screen 'VL0 has its turn'
    screen_lacks 'High|Limit|Low turn|VL wait|[Ee]ntry' || fail 'it shows what later lessons explain'
    quit_console
}

test_the_root_is_found_and_the_victim_freed_in_the_demo() {
    start_learning root
    keys Enter Enter Enter
    await_screen 'full rate \(now 16\.7 Gb/s\)'
    screen_lacks 'Not on this fabric' || fail 'its own demo is taken for another'
    keys 0
    await_screen 'class set victims=30@hosts:viz02'
    run_command 'class set victims=30@hosts:viz02'
    run_command push
    keys 7
    await_screen 'Done!'
    quit_console
}

test_a_task_that_cannot_be_done_here_says_where() {
    local case
    for case in 'root --demo' 'push --demo=victim' 'root --demo=victim --read-only'; do
        # shellcheck disable=SC2086 # several words
        start_console 80 40 "$IBQOS" learn $case
        keys Enter Enter Enter
        await_screen "Not on this fabric: .* ibqos learn ${case%% *}"
        quit_console
    done
}

test_a_port_as_a_sandbox_leaves_the_port_alone() {
    start_demo 80 24
    keys 7 o + f
    await_screen 'A copy of leaf1/P9'
    await_screen 'lane0 .* 28\.6%'
    screen_lacks 'not pushed' || fail 'the sandbox made a draft'
    press Space
    await_screen '1,(00[3-9]|0[1-9].|[1-9]..) packet times, playing'
    quit_console
}

test_the_manuals_own_lesson() {
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```lesson$/,/^```$/p' "$ROOT/docs/teaching.md" | sed '1d;$d' >mine.lesson
    start_learning
    run_command 'learn ./mine.lesson'
    keys Enter Down Enter
    await_screen 'Storage gets 75%\. With equal weights it would get 50%'
    sed -i 's/1:192/1:999/' mine.lesson
    type_text ':learn ./mine.lesson'
    press Enter
    await_screen 'mine.lesson:5: '
    quit_console
    expect_status 2 ibqos learn ./mine.lesson
    expect_contains "$OUTPUT" 'mine.lesson:5: '
}

run_tests
