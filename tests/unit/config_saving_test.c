/* Editing and saving: only what was edited changes, and nothing of anyone else's is lost. */
#include "qos/base/file.h"
#include "support/random_config.h"
#include "support/rig.h"

#include <sys/stat.h>
#include <unistd.h>

static struct config *load(const char *path)
{
    struct error error;
    struct config *config =
        config_load(&(struct config_source){{path}, .no_defaults = true}, &error);
    if (!config)
        fail_msg("%s", error.text);
    return config;
}

static void assert_file(const char *path, const char *bytes, size_t length)
{
    size_t found;
    struct error error;
    char *text = file_read(path, FILE_SIZE_LIMIT, &found, &error);
    assume(text);
    assert_int_equal(found, length);
    assert_memory_equal(text, bytes, length);
    free(text);
}

static bool save(const struct config *old, const struct config *new, struct error *error)
{
    return config_write(old, new, BACKUP_NEEDED, &(unsigned){0}, error);
}

static bool save_key(const struct config *old, const char *key, const char *value,
                     struct error *error)
{
    struct config *new = config_copy(old);
    config_set_key(new, key, value);
    bool saved = save(old, new, error);
    config_free(new);
    return saved;
}

/* The text with line ends of both kinds, stray bytes, and perhaps no last line feed. */
static char *roughen(struct rng *rng, const char *text, size_t *length)
{
    char *rough = xcalloc(3 * strlen(text) + 1, 1);
    unsigned crlf = rng_below(rng, 3) * 50, noise = rng_below(rng, 2);
    for (*length = 0; *text; text++) {
        if (random_chance(rng, noise))
            rough[(*length)++] = (char)rng_below(rng, 256);
        if (*text == '\n' && random_chance(rng, crlf))
            rough[(*length)++] = '\r';
        if (text[1] || random_chance(rng, 50))
            rough[(*length)++] = *text;
    }
    return rough;
}

static void check_one_line_changes(struct config *config, enum config_file file, unsigned line,
                                   const char *bytes, size_t length)
{
    struct slice old = document_line(&config->documents[file], line);
    size_t before = old.at - config->documents[file].text, after = length - before - old.length;
    struct edits edits = {0};
    edits_replace(&edits, file, (struct span){line, line}, "# new");
    bool ends_in_return = after == 1 && bytes[length - 1] == '\r';
    config_edit(config, &edits);
    edits_free(&edits);

    const struct document *document = &config->documents[file];
    assert_memory_equal(document->text, bytes, before);
    assert_memory_equal(document->text + before, "# new", 5);
    assert_int_equal(document->length, before + 5 + after - ends_in_return);
    assert_memory_equal(document->text + before + 5, bytes + length - after,
                        after - ends_in_return);
}

static void test_random_files_keep_every_byte(void **state)
{
    (void)state;
    static const struct random_port ports[] = {{0x11, "a/P1"}, {0x21, "b/P1"}, {0x31}};
    const char *folder = rig_folder(), *copy = rig_folder();
    struct error error;
    for (uint64_t seed = 1; seed <= 90; seed++) {
        struct random_config made = {{seed}, ports, COUNT_OF(ports)};
        random_config_make(&made);
        struct config *clean = config_from_texts((const char *const *)made.texts);
        assert_int_equal(findings_count(&clean->findings, SEVERITY_ERROR), 0);
        config_free(clean);

        enum config_file file = seed % CONFIG_FILES;
        size_t length;
        char *bytes = roughen(&made.rng, made.texts[file], &length);
        struct config_source source = {.no_defaults = true};
        source.path[file] = rig_file(folder, "in", "");
        assume(file_replace(source.path[file], bytes, length, 0644, &error));
        struct config *config = config_load(&source, &error);
        assume(config && config_export(config, copy, &error));
        struct config *old = config_copy(config);
        assert_file(label_printf("%s/%s", copy, config_file_name(file)).text, bytes, length);

        unsigned lines = document_line_count(&config->documents[file]);
        check_one_line_changes(config, file, 1 + rng_below(&made.rng, lines), bytes, length);
        assume(save(old, config, &error));
        config_free(old);
        assert_file(source.path[file], config->documents[file].text,
                    config->documents[file].length);
        assert_file(label_printf("%s.bak", source.path[file]).text, bytes, length);
        config_free(config);
        free(bytes);
        random_config_free(&made);
    }
}

static void test_a_key_changes_on_its_last_line(void **state)
{
    (void)state;
    struct config *config = config_from_texts((const char *[CONFIG_FILES]){
        "qos FALSE\r\n  qos\t\"FALSE\"  # why\r\nar_sl_mask 1\r\nqos_sl2vl# none\r\nlmc 0"});
    config_set_key(config, "qos", "TRUE");
    config_set_key(config, "qos_sl2vl", "1");
    config_set_key(config, "max_op_vls", "3");
    assert_string_equal(config->documents->text,
                        "qos FALSE\r\n  qos\t\"TRUE\"  # why\r\nar_sl_mask 1\r\n"
                        "qos_sl2vl 1# none\r\nlmc 0\r\nmax_op_vls 3\r\n");
    assert_true(config->settings.qos);
    config_set_key(config, "qos", NULL);
    assert_lacks(config->documents->text, "E");
    assert_false(config->settings.qos);
    config_free(config);
}

static void test_partition_flags_change_in_place(void **state)
{
    (void)state;
    struct config *config = config_from_texts((const char *[CONFIG_FILES]){
        [CONFIG_PARTITIONS] = "a=1,sl=1 : ALL; b=2, sl = 2, ipoib : ALL; # c\n"});
    static const struct {
        size_t entry;
        const char *flag, *value;
    } steps[] = {{1, "sl", "5"}, {0, "ipoib", ""}, {1, "ipoib", NULL}, {0, "mtu", NULL}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct edits edits = {0};
        partitions_edit_flag(&config->documents[CONFIG_PARTITIONS],
                             &config->partitions.entries.at[steps[i].entry], steps[i].flag,
                             steps[i].value, &edits);
        config_edit(config, &edits);
        edits_free(&edits);
    }
    assert_string_equal(config->documents[CONFIG_PARTITIONS].text,
                        "a=1,sl=1,ipoib : ALL; b=2, sl=5 : ALL; # c\n");
    config_free(config);
}

static void test_saving_keeps_the_mode_and_the_link(void **state)
{
    (void)state;
    const char *folder = rig_folder(), *real = rig_file(folder, "real", "qos FALSE\n");
    struct label link = label_printf("%s/opensm.conf", folder);
    assume(!chmod(real, 0640) && !symlink(real, link.text));
    struct config *config = load(link.text);
    struct error error;
    assume(save_key(config, "qos", "TRUE", &error));
    assert_file(real, "qos TRUE\n", 9);
    struct stat status;
    assume(!stat(real, &status));
    assert_int_equal(status.st_mode & 0777, 0640);
    assume(!stat(label_printf("%s.bak", link.text).text, &status));
    assert_int_equal(status.st_mode & 0777, 0640);
    config_free(config);
}

static void test_a_file_changed_on_disk_is_not_overwritten(void **state)
{
    (void)state;
    const char *folder = rig_folder(), *path = rig_file(folder, "opensm.conf", "lmc 0\n");
    struct config *config = load(path);
    rig_file(folder, "opensm.conf", "lmc 1\n");
    struct error error;
    assert_false(save_key(config, "qos", "TRUE", &error));
    assert_contains(error.text, "has changed on disk");
    assert_file(path, "lmc 1\n", 6);
    struct config *fresh = config_read_again(config, &error);
    assume(fresh);
    assert_int_equal(fresh->settings.lmc, 1);
    config_free(fresh);
    config_free(config);
}

static void test_an_oversized_file_is_refused_and_loses_nothing(void **state)
{
    (void)state;
    const char *path = rig_file(rig_folder(), "opensm.conf", "lmc 1\n");
    struct config *config = load(path);
    config_set_key(config, "qos", "TRUE");
    assume(!truncate(path, FILE_SIZE_LIMIT + 1));
    struct error error;
    assert_null(config_read_again(config, &error));
    assert_contains(error.text, "16 MiB");
    assert_string_equal(config->documents->text, "lmc 1\nqos TRUE\n");
    assert_null(config_load(&(struct config_source){{path}}, &error));
    config_free(config);
}

static void test_files_are_found_as_opensm_finds_them(void **state)
{
    (void)state;
    const char *folder = rig_folder(),
               *other = rig_file(folder, "other", "qos-ulps default:3 end-qos-ulps");
    rig_file(folder, "opensm.conf", label_printf("qos_policy_file %s\n", other).text);
    rig_file(folder, "partitions.conf", "a=1 : ALL;\n");
    setenv("IBQOS_OPENSM_DIR", folder, true);
    struct error error;
    struct config *config = config_load(&(struct config_source){.qos_forced = true}, &error);
    assume(config && config->settings.qos && config->partitions.present);
    assert_int_equal(policy_default_level(&config->policy)->sl, 3);

    assume(!unlink(other));
    struct config *fresh = config_read_again(config, &error);
    assume(fresh && fresh->findings.count == 1);
    assert_int_equal(fresh->findings.at->rule, RULE_MISSING_FILE);
    config_free(fresh);
    assert_null(config_load(&(struct config_source){{other}}, &error));
    assert_contains(error.text, "No such file");
    config_free(config);
}

static struct slice slice_of_text(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static void test_a_change_is_merged_only_where_its_place_is_certain(void **state)
{
    (void)state;
    static const struct {
        const char *text, *from, *to, *merged;
    } cases[] = {
        {"new\na\nsl: 2\nb\nend\n", "a\nsl: 2\nb\n", "a\nsl: 1\nb\n", "new\na\nsl: 1\nb\nend\n"},
        {"z\na\nb\nc\n", "a\nb\nc\n", "a\nc\n", "z\na\nc\n"},
        {"z\na\nc\n", "a\nc\n", "a\nb\nc\n", "z\na\nb\nc\n"},
        {"z\na\nb", "a\nb", "a", "z\na"},
        {"z\np\nx\n1\nq\nx\n1\n", "p\nx\n1\nq\nx\n1\n", "p\nx\n1\nq\nx\n2\n",
         "z\np\nx\n1\nq\nx\n2\n"},
        {"a\nsl: 3\nb\n", "a\nsl: 2\nb\n", "a\nsl: 1\nb\n", NULL},
        {"a\nsl: 22\nb\n", "a\nsl: 2\nb\n", "a\nsl: 1\nb\n", NULL},
        {"aa\nsl: 2\nb\n", "a\nsl: 2\nb\n", "a\nsl: 1\nb\n", "aa\nsl: 1\nb\n"},
        {"a\nours\ntheirs\nend\n", "a\nours\nend\n", "a\nend\n", "a\ntheirs\nend\n"},
        {"a\ntheirs\nours\nend\n", "a\nours\nend\n", "a\nend\n", "a\ntheirs\nend\n"},
        {"ours\na\nb\nc\n", "a\nb\nours\nc\n", "a\nb\nc\n", "a\nb\nc\n"},
        {"a\nours, changed\nend\n", "a\nours\nend\n", "a\nend\n", NULL},
        {"z\na\nend\n", "a\nours\nend\n", "a\nend\n", "z\na\nend\n"},
        {"z\na\nours\nend\n", "a\nend\n", "a\nours\nend\n", "z\na\nours\nend\n"},
        {"s\n(\ny\n)\n(\nx\n)\ne\n", "s\n(\nx\n)\ne\n", "s\ne\n", "s\n(\ny\n)\ne\n"},
        {"s\n(\nx\ny\n)\ne\n", "s\n(\nx\n)\ne\n", "s\ne\n", NULL},
        {"1\nb\nnew\nc\n4\n", "1\nb\nc\n4\n", "a\nb\nc\nd\n", "a\nb\nnew\nc\nd\n"},
        {"p\nx\n1\nq\nx\n3\n", "p\nx\n1\nq\nx\n1\n", "p\nx\n1\nq\nx\n2\n", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slice merged = {0};
        bool clean = slice_merge(slice_of_text(cases[i].text), slice_of_text(cases[i].from),
                                 slice_of_text(cases[i].to), &merged);
        assert_string_equal(clean ? merged.at : "none", cases[i].merged ? cases[i].merged : "none");
        free((char *)merged.at);
    }
}

static void test_keys_are_journalled_without_comments_or_secrets(void **state)
{
    (void)state;
    const char *old = "# site\nm_key 0x11\nlmc 0\nqos FALSE # why\nsm_sl 1\n";
    struct config *before = config_from_texts((const char *[CONFIG_FILES]){old});
    struct config *after = config_from_texts((const char *[CONFIG_FILES]){
        "# site\nm_key 0x22\nqos TRUE # why\nsm_sl 1\nmax_op_vls 3\n"});
    struct slice from = config_changed_keys(after, before), to = config_changed_keys(before, after);
    assert_string_equal(from.at, "\n\nqos TRUE\n\nmax_op_vls 3\n");
    assert_string_equal(to.at, "\n\nlmc 0\nqos FALSE\n");
    config_set_key(after, "max_op_vls", "4");
    assert_false(config_merge_keys(after, from, to));
    assert_true(after->settings.qos);
    config_set_key(after, "max_op_vls", "3");
    config_set_key(after, "m_key", "0x11");
    assert_true(config_merge_keys(after, from, to));
    assert_string_equal(after->documents->text, old);
    free((char *)from.at);
    free((char *)to.at);
    config_free(before);
    config_free(after);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_files_keep_every_byte),
        cmocka_unit_test(test_a_key_changes_on_its_last_line),
        cmocka_unit_test(test_partition_flags_change_in_place),
        cmocka_unit_test(test_saving_keeps_the_mode_and_the_link),
        cmocka_unit_test(test_a_file_changed_on_disk_is_not_overwritten),
        cmocka_unit_test(test_an_oversized_file_is_refused_and_loses_nothing),
        cmocka_unit_test(test_a_change_is_merged_only_where_its_place_is_certain),
        cmocka_unit_test(test_keys_are_journalled_without_comments_or_secrets),
        cmocka_unit_test(test_files_are_found_as_opensm_finds_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
