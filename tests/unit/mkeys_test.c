/* Where M_Keys come from, and that none is erased or shown. */
#include "support/push_rig.h"

#include "qos/base/file.h"
#include "sm/mad/mkeys.h"

#include <inttypes.h>

#define KEY 0x5ec2e75ec2e7
#define KEY_DIGITS "5ec2e75ec2e7"

static void push_a_limit_and_keep_the_secret(struct push_rig *rig)
{
    push_rig_restart(rig);
    rig_ok(rig->session, "set all limit 9");
    assert_lacks(rig_ok(rig->session, "push --json").output, KEY_DIGITS);
    assert_int_equal(sim_peek(rig->sim, sim_port_named(rig->sim, "h1")).arbitration.limit, 9);
    rig_ok(rig->session, "link h1 width 1x --disruptive");
    rig_ok(rig->session, "undo --disruptive");
    rig_ok(rig->session, "undo");
    assert_int_equal(sim_m_key(rig->sim, sim_port_named(rig->sim, "h1")), KEY);
    assert_int_equal(sim_counts(rig->sim).m_key_violations, 0);

    size_t length;
    struct error error;
    char *journal = file_read(label_printf("%s/journal", rig->options.state_dir).text,
                              FILE_SIZE_LIMIT, &length, &error);
    assert_lacks(journal, KEY_DIGITS);
    assert_false(rig_logged(rig->session, KEY_DIGITS));
    free(journal);
}

static void the_key_of_the_command_line_at_each_level(void **state)
{
    struct push_rig *rig = *state;
    for (unsigned level = 0; level <= 2; level++) {
        sim_set_m_key(rig->sim, NULL, rig->options.m_key = KEY, level);
        push_a_limit_and_keep_the_secret(rig);
    }
}

static void the_key_of_opensm_conf(void **state)
{
    struct push_rig *rig = *state;
    sim_set_m_key(rig->sim, NULL, KEY, 2);
    rig->options.files.path[CONFIG_OPENSM] =
        rig_file(rig_folder(), "opensm.conf", "m_key 0x" KEY_DIGITS "\n");
    push_a_limit_and_keep_the_secret(rig);
}

static void a_key_for_each_port_from_a_file_as_people_save_it(void **state)
{
    struct push_rig *rig = *state;
    sim_set_m_key(rig->sim, sim_port_named(rig->sim, "h1"), KEY, 0);
    sim_set_m_key(rig->sim, sim_port_named(rig->sim, "b"), KEY + 1, 0);
    struct label text = label_printf(
        "\xef\xbb\xbf"
        "0x%016" PRIx64 " 0x" KEY_DIGITS "\r\n\r\n0x99 0x1\n# b\n 0x%" PRIx64 "\t0x%lx",
        rig_port(rig->session, "h1")->guid, rig_port(rig->session, "b/P1")->guid, KEY + 1);
    rig->options.guid2mkey = rig_file(rig_folder(), "guid2mkey", text.text);
    push_a_limit_and_keep_the_secret(rig);
}

static void without_the_key_nothing_changes_and_the_key_stays(void **state)
{
    struct push_rig *rig = *state;
    sim_set_m_key(rig->sim, sim_port_named(rig->sim, "h1"), KEY, 1);
    rig_ok(rig->session, "set h1 limit 9");
    push_rig_refused(rig, "push --force", "would erase its M_Key");
    rig_ok(rig->session, "revert");
    rig_ok(rig->session, "set ca low 0:1,1:1,2:1,3:1");
    assert_contains(push_rig_refused(rig, "push", "rolled back").result.text,
                    "does it want an M_Key?");
    assert_low(rig, "h0", PUSH_RIG_LOW);
    assert_int_equal(sim_m_key(rig->sim, sim_port_named(rig->sim, "h1")), KEY);
}

static void a_bad_line_is_named_and_not_quoted(void **state)
{
    struct push_rig *rig = *state;
    struct error error;
    char text[] = "0x1 0x2\n\n0x3 0x" KEY_DIGITS "g\n";
    assert_false(mkeys_parse(text, strlen(text), rig->session->fabric, "keys", &error));
    assert_contains(error.text, "keys:3: ");
    assert_lacks(error.text, KEY_DIGITS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PUSH_RIG_TEST(the_key_of_the_command_line_at_each_level),
        PUSH_RIG_TEST(the_key_of_opensm_conf),
        PUSH_RIG_TEST(a_key_for_each_port_from_a_file_as_people_save_it),
        PUSH_RIG_TEST(without_the_key_nothing_changes_and_the_key_stays),
        PUSH_RIG_TEST(a_bad_line_is_named_and_not_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
