/* Text, files, tables, link codes and the name map. */
#include "qos/base/file.h"
#include "qos/model/link.h"
#include "qos/model/name_map.h"
#include "support/rig.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_sanitized(const char *foreign, const char *wanted)
{
    struct label text = label_printf("%s", foreign);
    text_sanitize(text.text);
    assert_string_equal(text.text, wanted);
}

static void foreign_text_loses_its_controls(void **state)
{
    (void)state;
    assert_sanitized("a\033[2Jb\a\n\177", "a?[2Jb???");
    assert_sanitized("\xc2\x9b"
                     "2J",
                     "??2J");
    assert_sanitized("caf\xe9 \xe2\x80", "caf? ??");
    assert_sanitized("\xe2\x80\xae"
                     "z",
                     "???z");
    assert_sanitized("节点 é", "节点 é");
}

static void numbers_are_whole_and_in_range(void **state)
{
    (void)state;
    struct error error;
    uint64_t value;
    assert_true(text_to_uint("010", 255, "it", &value, &error));
    assert_int_equal(value, 10);
    assert_true(text_to_uint("0xFF", 255, "it", &value, &error));
    assert_int_equal(value, 255);
    static const char *const wrong[] = {"", "-1", " 1", "1x", "0x", "256", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(text_to_uint(wrong[i], 255, "it", &value, &error));
    double real;
    assert_false(text_to_double("nan", 0, 1, "it", &real, &error));
}

static void figures_read_well(void **state)
{
    (void)state;
    assert_string_equal(text_count(1, "switch").text, "1 switch");
    assert_string_equal(text_count(1011664, "switch").text, "1,011,664 switches");
    assert_string_equal(text_count(0, "entry").text, "0 entries");
    assert_string_equal(text_bit_ranges(0x800000af).text, "0-3,5,7,31");
    assert_string_equal(text_rate(59.44e9).text, "59.4 Gb/s");
    assert_string_equal(text_rate(999.7e6).text, "1.0 Gb/s");
    assert_string_equal(text_duration(1.32e-6).text, "1.3 us");
    assert_string_equal(text_duration(600).text, "10 min");
}

static void only_near_words_are_suggested(void **state)
{
    (void)state;
    struct suggestion swapped = {.typed = "psuh"}, far = {.typed = "frobnicate"};
    static const char *const words[] = {"path", "push", "pin"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        suggestion_offer(&swapped, words[i]);
        suggestion_offer(&far, words[i]);
    }
    assert_string_equal(swapped.best, "push");
    assert_null(far.best);
}

static void replacing_a_file_keeps_its_mode_and_links(void **state)
{
    (void)state;
    struct error error;
    struct stat status;
    size_t length;
    const char *folder = rig_folder(), *path = rig_file(folder, "real", "old");
    struct label link = label_printf("%s/link", folder);
    assert_int_equal(chmod(path, 0640) | symlink("real", link.text), 0);
    assert_true(file_replace(link.text, "new", 3, 0600, &error));

    char *text = file_read(path, 3, &length, &error);
    assert_string_equal(text, "new");
    free(text);
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_false(file_replace(folder, "", 0, 0600, &error));
}

static void a_file_past_the_limit_is_refused(void **state)
{
    (void)state;
    struct error error;
    size_t length;
    assert_null(file_read("/dev/zero", 1 << 20, &length, &error));
    assert_string_equal(error.text, "/dev/zero: larger than the limit of 1 MiB");
    assert_null(file_read("/no/such/file", 1, &length, &error));
    assert_int_equal(error.code, ENOENT);
}

static void typed_tables_never_wrap_round(void **state)
{
    (void)state;
    struct error error;
    struct vlarb table;
    struct sl2vl row;
    assert_true(vlarb_parse(" 0:64 , 1 : 192,", &table, &error));
    assert_string_equal(vlarb_format(&table).text, "0:64,1:192");
    assert_false(vlarb_parse("0:64,1:256", &table, &error));
    assert_string_equal(error.text, "entry 2 (\"1:256\"): the weight is 256, but the most is 255");
    assert_false(vlarb_parse("15:1", &table, &error));
    assert_false(vlarb_parse("0:4,,1:5", &table, &error));
    assert_true(sl2vl_parse("2,1,15", &row, &error));
    assert_string_equal(sl2vl_format(&row).text, "2,1,15,0,0,0,0,0,0,0,0,0,0,0,0,0");
    assert_false(sl2vl_parse("0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7,0", &row, &error));
}

static void tables_are_folded_and_cut_to_the_port(void **state)
{
    (void)state;
    struct vlarb table = {4, {{0, 1}, {3, 2}, {14, 3}, {1, 4}}};
    struct vlarb narrow = vlarb_fit(&table, 2, 3), wide = vlarb_fit(&table, 15, 64);
    assert_string_equal(vlarb_format(&narrow).text, "0:1,1:2,0:3");
    assert_string_equal(vlarb_format(&wide).text, "0:1,3:2,14:3,1:4");
    struct sl2vl row = sl2vl_fit(&(struct sl2vl){{5, 15, 14}}, 4);
    assert_memory_equal(row.vl, ((uint8_t[]){1, 15, 2}), 3);
    assert_int_equal(weight_packets(64, 4096), 1);
    assert_int_equal(weight_packets(65, 4096), 2);
}

static void every_speed_has_its_name(void **state)
{
    (void)state;
    static const struct {
        unsigned code, ext_code;
        bool fdr10;
        const char *text;
    } speeds[] = {
        {1, 0, false, "4x SDR 10 Gb/s"},  {2, 0, false, "4x DDR 20 Gb/s"},
        {4, 0, false, "4x QDR 40 Gb/s"},  {4, 0, true, "4x FDR10 40 Gb/s"},
        {4, 1, true, "4x FDR 56 Gb/s"},   {4, 2, false, "4x EDR 100 Gb/s"},
        {4, 4, false, "4x HDR 200 Gb/s"}, {0, 8, false, "4x NDR 400 Gb/s"},
        {0, 0, false, "rate unknown"},
    };
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        struct link_rate rate = {
            4, link_speed_from_codes(speeds[i].code, speeds[i].ext_code, speeds[i].fdr10)};
        assert_string_equal(link_rate_text(rate).text, speeds[i].text);
    }
    assert_true(link_bits_per_second((struct link_rate){4, SPEED_QDR}) == 32e9);
    assert_int_equal(rate_code_for(100), 16);
    assert_int_equal(rate_code_for(55), 20);
}

static void name_maps_read_as_people_save_them(void **state)
{
    (void)state;
    static const char text[] =
        "\xef\xbb\xbf# racks\r\n\r\n\t0x1\t\"a # b\" # c\r\n0x2 bare one \r\n"
        "0x1 \"later\"\n0x3\"last\"";
    struct error error;
    struct map names = {0};
    assert_true(name_map_parse(text, strlen(text), "map", &names, &error));
    assert_string_equal(map_get(&names, 1), "a # b");
    assert_string_equal(map_get(&names, 2), "bare one");
    assert_string_equal(map_get(&names, 3), "last");
    assert_false(name_map_parse("\nswitch1 0x4\n", 13, "map", &names, &error));
    assert_contains(error.text, "map:2: the GUID must be a whole number");
    map_clear(&names, free);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(foreign_text_loses_its_controls),
        cmocka_unit_test(numbers_are_whole_and_in_range),
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(only_near_words_are_suggested),
        cmocka_unit_test(replacing_a_file_keeps_its_mode_and_links),
        cmocka_unit_test(a_file_past_the_limit_is_refused),
        cmocka_unit_test(typed_tables_never_wrap_round),
        cmocka_unit_test(tables_are_folded_and_cut_to_the_port),
        cmocka_unit_test(every_speed_has_its_name),
        cmocka_unit_test(name_maps_read_as_people_save_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
