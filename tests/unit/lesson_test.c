#include "qos/base/assets.h"
#include "qos/base/rng.h"
#include "sm/mad/read.h"
#include "support/rig.h"
#include "ui/learn/field.h"
#include "ui/learn/lesson.h"
#include "ui/learn/sandbox.h"

#include <sys/stat.h>

static const char sample[] = "ibqos-lesson: 1\n"
                             "title: Two lanes\n"
                             "[setup]\n"
                             "low: 0:64,1:192\n"
                             "flow: a, SL0, busy\n"
                             "flow: b, SL1, busy\n"
                             "[question]\n"
                             "Who\n"
                             "wins?\n"
                             "\n"
                             "Guess {{now}.\n"
                             "[prediction]\n"
                             "Well?\n"
                             "choice: a | share a > 50\n"
                             "choice: b | share b > 50\n"
                             "[answer]\n"
                             "{share b}, {wait a}, {rate a; link: 4x QDR; low: 0:1,1:1}\n"
                             "[task]\n"
                             "Even it out.\n"
                             "allow: low\n"
                             "goal: Half | share a = 50\n"
                             "[solution]\n"
                             "low: 0:64,1:64\n";

static struct course course;
static struct sandbox sandbox;

static int load_course(void **state)
{
    (void)state;
    struct error error;
    setenv("XDG_CONFIG_HOME", rig_folder(), 1);
    if (course_load(&course, &error))
        return 0;
    print_error("%s\n", error.text);
    return 1;
}

static int free_course(void **state)
{
    (void)state;
    course_free(&course);
    return 0;
}

static const struct lesson *built_in(const char *name)
{
    struct error error;
    int index = course_find(&course, name, NULL, &error);
    assert_true(index >= 0);
    return course.at[index];
}

static void assert_run_settles_on_the_model(const struct scene *scene)
{
    sandbox_start(&sandbox, scene);
    sandbox_seek(&sandbox, SANDBOX_END);
    for (unsigned i = 0; i < scene->flow_count; i++)
        assert_float_equal(sandbox_share(&sandbox, i), sandbox.scene.flow[i].share, 0.002);
}

static void solve_in_the_demo(const struct lesson *lesson, struct session *demo)
{
    read_ports(demo, NULL, READ_OVERVIEW, PRIORITY_OPERATOR, NULL);
    assert_true(lesson->commands.count > 0);
    for (size_t i = 0; i < lesson->commands.count; i++) {
        assert_false(lesson_is_solved(lesson, &lesson->setup, demo));
        rig_ok(demo, "%s", lesson->commands.at[i]);
    }
    assert_false(lesson_is_solved(lesson, &lesson->setup, NULL));
}

static void test_every_lesson_plays_through(void **state)
{
    (void)state;
    assert_true(course.count >= 12);
    vec_each (it, &course) {
        const struct lesson *lesson = *it;
        struct session *demo = rig_open_demo(lesson->demo.text);
        assert_run_settles_on_the_model(&lesson->setup);
        assert_false(lesson_is_solved(lesson, &sandbox.scene, demo));
        if (lesson_is_live(lesson))
            solve_in_the_demo(lesson, demo);
        assert_run_settles_on_the_model(&lesson->solved);
        assert_true(lesson_is_solved(lesson, &sandbox.scene, demo));
        assert_non_null(lesson->prose[PART_HINT]);
        assert_non_null(lesson->prose[PART_SUMMARY]);
        session_close(demo);
    }
}

static void test_answers_state_the_arbiters_numbers(void **state)
{
    (void)state;
    static const char *const stated[][2] = {
        {"lanes", "gets 50%, while mpi and storage split VL1 and get 25% each"},
        {"weights", "Each flow gets 33.3%. Only with 256-byte packets would storage get 50%"},
        {"weights", "from 2 packets to 12 packets"},
        {"full-link", "only 80% full"},
        {"full-link", "fall to 25 Gb/s"},
        {"limit", "eight packets of this size, or 88.9%"},
        {"limit", "takes 100%, and storage waits for ever"},
        {"srp", "IPoIB gets 52.9% and SRP 47.1%; at MTU 4096, 55.6% and 44.4%"},
        {"folding", "takes 50%. With four VLs it would get 0.5%"},
        {"latency", "here 8 packets, or 2.6 us"},
        {"ipoib", "Paths get SL4 from the policy, but the broadcast group stays on SL0"},
        {"torus", "which get 75% for"},
        {"push", "they give mpi 50%"},
        {"ipoib", "So storage gets SL4 too"},
        {"credits", "mpi gets 20 Gb/s"},
        {"root", "sends for only 25% of the time"},
    };
    for (size_t i = 0; i < COUNT_OF(stated); i++)
        assert_contains(built_in(stated[i][0])->prose[PART_ANSWER], stated[i][1]);

    const char *files = "ui/lessons/*.lesson";
    for (const struct asset *it = asset_next(NULL, files); it; it = asset_next(it, files)) {
        const char *answer = strstr(it->text, "[answer]"), *end = strstr(answer, "[task]");
        assert_null(memchr(answer, '%', end - answer)); /* no share is written out */
    }
}

static void test_a_task_in_the_demo_shows_its_own_solution(void **state)
{
    (void)state;
    const struct lesson *lesson = built_in("push");
    assert_contains(lesson->prose[PART_TASK], lesson->commands.at[0]);
    lesson = built_in("root");
    assert_contains(lesson->prose[PART_HINT], lesson->commands.at[0]);
}

static void test_a_task_cannot_be_met_by_changing_the_question(void **state)
{
    (void)state;
    const struct lesson *lesson = built_in("full-link");
    struct scene scene = lesson->setup;
    struct error error;
    assert_true(scene_set_line(&scene, "flow: backup, SL0, 10", &error));
    scene_settle(&scene);
    assert_true(condition_holds(&lesson->goals.at[0].condition, &scene, NULL));
    assert_false(lesson_is_solved(lesson, &scene, NULL));
}

/* To be freed. */
static char *replaced(const char *text, const char *old, const char *new)
{
    const char *found = strstr(text, old);
    if (!found)
        return xstrdup(text);
    char *rest = replaced(found + strlen(old), old, new);
    char *whole = xasprintf("%.*s%s%s", (int)(found - text), text, new, rest);
    free(rest);
    return whole;
}

static void test_files_as_people_save_them(void **state)
{
    (void)state;
    static const char *const forms[][2] = {
        {"\n", "\n"},       {"\n", "\r\n"},  {"ibqos-", "\xef\xbb\xbf# mine\nibqos-"},
        {": ", ":\t"},      {"\n", " \n  "}, {" = ", "\xc2\xa0= "},
        {"1:64\n", "1:64"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct error error = {""};
        char *text = replaced(sample, forms[i][0], forms[i][1]);
        struct lesson *lesson = lesson_parse(text, strlen(text), "own/3-two.lesson", &error);
        assert_string_equal(error.text, "");
        assert_string_equal(lesson->name.text, "two");
        assert_string_equal(lesson->title.text, "Two lanes");
        assert_string_equal(lesson->prose[PART_QUESTION], "Who wins?\nGuess {now}.");
        assert_string_equal(lesson->prose[PART_ANSWER], "75%, 3 packets, 16 Gb/s");
        assert_int_equal(lesson->right_choice, 1);
        lesson_free(lesson);
        free(text);
    }
}

static void test_a_bad_file_names_its_line(void **state)
{
    (void)state;
    static const char *const faults[][3] = {
        {sample, "", "f:1: a lesson begins with"},
        {"lesson: 1", "lesson: 2", "f:1: the lesson is of version 2"},
        {"title: Two lanes", "", "f:3: a title"},
        {"Two lanes", "Caf\xe9", "f:2: this is not plain UTF-8"},
        {"Two lanes", "\033[2J", "f:2: this is not plain UTF-8"},
        {"1:192", "1:256", "f:4: entry 2"},
        {"low: 0:64,1:192", "lwo: 0:64", "f:4: \"lwo\" is no setting; did you mean low?"},
        {"low: 0:64,1:192", "packet: 1500", "f:4: a packet carries"},
        {"low: 0:64,1:192", "link: 3x EDR", "f:4: a link is"},
        {"low: 0:64,1:192", "policy 2: x", "f:4: that file has no line 2"},
        {"SL0", "SL16", "f:5: SL is 16"},
        {"[question]", "[task]", "f:12: [prediction] cannot stand here"},
        {"share a > 50", "share c > 50", "f:14: the set-up has no flow \"c\""},
        {"share a > 50", "share a>50", "f:14: the set-up has no flow"},
        {"share a > 50", "share a < 50", "f:12: of two or more choices exactly one"},
        {"{wait a}", "{wait VL0}", "f:17: wait needs a flow's name"},
        {"1:1}", "1:1", "f:17: a figure's { has no }"},
        {"Well?", "goal: x | share a = 1", "f:13: that line belongs in [task]"},
        {"a = 50", "a = 25", "f:18: the set-up meets every goal"},
        {"a = 50", "a = 60", "f:22: the solution misses goal 1"},
        {"allow: low", "allow: high", "f:22: the solution changes low"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct error error;
        char *text = replaced(sample, faults[i][0], faults[i][1]);
        assert_null(lesson_parse(text, strlen(text), "f", &error));
        assert_contains(error.text, faults[i][2]);
        free(text);
    }
}

static void test_a_teachers_own_lessons(void **state)
{
    (void)state;
    struct session *session = rig_open((struct session_options){0});
    assert_contains(rig_ok(session, "learn --list").output, " 5  srp ");
    const char *path = rig_file(rig_folder(), "mine.lesson", sample);
    assert_contains(rig_ok(session, "learn --list %s", path).output,
                    "13  mine           Two lanes");
    assert_contains(rig_run(session, "learn --list tours").result.text, "did you mean torus?");

    const char *config = rig_folder();
    struct label folder = label_printf("%s/ibqos/lessons", config);
    assert_int_equal(mkdir(label_printf("%s/ibqos", config).text, 0700), 0);
    assert_int_equal(mkdir(folder.text, 0700), 0);
    rig_file(folder.text, "a.lesson", "title: no version\n");
    rig_file(folder.text, "b.lesson", sample);
    setenv("XDG_CONFIG_HOME", config, 1);
    struct rig_answer answer = rig_run(session, "learn --list");
    assert_int_equal(answer.status, STATUS_FAILED);
    assert_contains(answer.result.text, "a.lesson:1:");
    assert_contains(answer.output, "13  b ");
    session_close(session);
}

static void assert_step(unsigned time, const char *sentence)
{
    sandbox_seek(&sandbox, time);
    char *text = sandbox_explain(&sandbox, sandbox_slot(&sandbox, 0), false);
    assert_contains(text, sentence);
    free(text);
}

static void test_each_step_says_why_forward_and_back(void **state)
{
    (void)state;
    sandbox_start(&sandbox, &built_in("srp")->setup);
    assert_step(17, "VL1 (ipoib) goes: high has overdrawn its budget");
    assert_step(2, "VL2 (srp) goes: high comes first");
    assert_int_equal(sandbox.sent[1] + sandbox.sent[2], 2);
    assert_null(sandbox_slot(&sandbox, 2));

    sandbox_start(&sandbox, &built_in("torus")->setup);
    assert_step(3, "Entry 1:192 still had 8,168 bytes, and keeps 4,048 bytes.");
    sandbox_start(&sandbox, &built_in("lanes")->setup);
    assert_step(2, "Entry 1:64 starts its turn");
    assert_step(3, "Entry 0:64 is the next that can send");

    struct scene scene = scene_empty();
    struct error error;
    assert_true(scene_set_line(&scene, "flow: a, SL0, 1", &error));
    sandbox_start(&sandbox, &scene);
    assert_step(1, "their VL has no weight");
}

static void test_a_port_becomes_a_sandbox(void **state)
{
    (void)state;
    struct session *demo = rig_open_demo("default");
    rig_ok(demo, "set leaf1/P9 low 0:64,1:64,2:128");
    read_ports(demo, NULL, READ_OVERVIEW, PRIORITY_OPERATOR, NULL);
    struct scene scene;
    struct error error;
    assert_true(scene_of_port(rig_port(demo, "leaf1/P9"), LOW_TURN_PACKET, &scene, &error));
    scene_settle(&scene);
    assert_int_equal(scene.flow_count, 4);
    assert_float_equal(scene.flow[2].share, 0.5, 1e-6);
    assert_true(isinf(scene.flow[3].wait_packets));
    session_close(demo);
}

static void edit_at_random(struct rng *rng, struct scene *scene, struct field field)
{
    unsigned what = rng_below(rng, 10);
    if (what == 0)
        field_add(scene, field);
    else if (what == 1)
        field_remove(scene, field);
    else if (what == 2)
        field_next_vl(scene, field);
    else
        field_adjust(scene, field, rng_below(rng, 2) ? 1 : -1, what == 3);
}

static void test_any_edit_leaves_a_scene_that_runs_and_reads_back(void **state)
{
    (void)state;
    struct rng rng = {7};
    sandbox_start(&sandbox, &built_in("ipoib")->setup);
    for (int i = 0; i < 3000; i++) {
        struct field_row row = field_row(&sandbox.scene, (int)rng_below(&rng, 9));
        if (!row.count)
            continue;
        struct field field = row.at[rng_below(&rng, row.count)];
        struct scene copy = sandbox.scene;
        struct error error;
        assert_true(scene_set(&copy, field.key, field.index + 1,
                              scene_get(&copy, field.key, field.index).text, &error));
        edit_at_random(&rng, &sandbox.scene, field);
        sandbox_start(&sandbox, &sandbox.scene);
        sandbox_seek(&sandbox, 20);
        double total = 0;
        for (unsigned flow = 0; flow < sandbox.scene.flow_count; flow++)
            total += sandbox.scene.flow[flow].share;
        assert_true(total >= 0 && total < 1 + 1e-9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_answers_state_the_arbiters_numbers),
        cmocka_unit_test(test_a_task_in_the_demo_shows_its_own_solution),
        cmocka_unit_test(test_a_task_cannot_be_met_by_changing_the_question),
        cmocka_unit_test(test_files_as_people_save_them),
        cmocka_unit_test(test_a_bad_file_names_its_line),
        cmocka_unit_test(test_a_teachers_own_lessons),
        cmocka_unit_test(test_each_step_says_why_forward_and_back),
        cmocka_unit_test(test_any_edit_leaves_a_scene_that_runs_and_reads_back),
        cmocka_unit_test(test_a_port_becomes_a_sandbox),
        cmocka_unit_test(test_every_lesson_plays_through),
    };
    return cmocka_run_group_tests(tests, load_course, free_course);
}
