/* What is said of a torus_config. tests/e2e/torus_config_test.sh has OpenSM judge the grammar. */
#include "qos/torus.h"
#include "sm/session/local_opensm.h"
#include "support/findings.h"

#define SIZE "torus 5 5 1\n"
#define SEED "xp_link 1 2\nyp_link 1 3\n"

static struct torus_config parse(const char *text)
{
    struct document document = {0};
    struct torus_config config;
    document_set_text(&document, (struct slice){text, strlen(text)});
    torus_config_parse(&document, &config);
    document_free(&document);
    return config;
}

static void every_keyword_is_read(void **state)
{
    (void)state;
    struct torus_config config =
        parse("mesh 4t 2T 0x10\r\nxp_link 0xa 0xb\nxm_link 10 12\nym_link 10 13\nzp_link 10 14\n"
              "z_dateline -15\nportgroup_max_ports 20\nport_order 3 1 3\nmax_changes 4");
    assert_int_equal(config.findings.count, 0);
    assert_string_equal(torus_shape_text(&config.shape).text, "4 x 2 x 16 torus, open in y and z");
    assert_int_equal(config.seeds.count, 1);
    assert_int_equal(config.seeds.at->origin, 10);
    assert_int_equal(config.seeds.at->link[1][TORUS_MINUS].to, 13);
    assert_int_equal(config.seeds.at->dateline[2], -15);
    assert_int_equal(config.portgroup_max_ports, 20);
    uint8_t order[FABRIC_MAX_PORTS + 1];
    torus_port_order(&config, &(struct node){.port_count = 4}, order);
    assert_memory_equal(order, "\3\1\0\2\4", 5);
    torus_config_free(&config);
}

static void one_slip_gives_one_finding_on_its_line(void **state)
{
    (void)state;
    static const struct {
        const char *text, *rule, *part;
        unsigned line;
        bool refused;
    } cases[] = {
        {"", "syntax", "No line gives the size", 0, true},
        {SIZE, "torus-seed", "There is no seed", 0, true},
        {"\xef\xbb\xbf" SIZE SEED, "hidden-character", "byte-order mark", 1, true},
        {"torus\xc2\xa0"
         "5 5 1\n" SEED,
         "hidden-character", "no-break space", 1, true},
        {"\xff\xfet", "hidden-character", "UTF-16", 1, true},
        {"torus 5 5 1\rxp_link 1 2\r", "hidden-character", "carriage returns", 1, true},
        {SIZE "xp_lnk 1 2\nyp_link 1 3\n", "syntax", "did you mean xp_link?", 2, true},
        {"torus 5 5\n" SEED "x_dateline 1\n", "syntax", "torus X Y Z", 1, true},
        {"torus 300 300 1\n" SEED, "out-of-range", "90,000 switches", 1, true},
        {"torus 5 -5 1\n" SEED, "out-of-range", "radix in y", 1, true},
        {SIZE SEED "y_dateline 5\n", "out-of-range", "write -4 to 4", 4, true},
        {"torus 4 5 1\n" SEED, "torus-seed", "both xp_link and xm_link", 2, true},
        {SIZE SEED "ym_link 2 4\n", "torus-seed", "line 2 starts at 0x1", 4, true},
        {SIZE SEED "next_seed\nxp_link 4 5\n", "torus-seed", "yp_link or ym_link", 4, true},
        {SIZE SEED "zp_link 1 4\n", "torus-seed", "no effect", 4, false},
        {SIZE SEED "xp_link 1 4\n", "duplicate-key", "Line 4 gives", 2, false},
        {"torus 010 5 1\n" SEED, "octal-number", "octal: 8", 1, false},
        {SIZE "xp_link 1 2c9\nyp_link 1 3\n", "syntax", "reads it as 2", 2, false},
        {SIZE SEED "port_order 1 # the fast one\n", "syntax", "\"#\" as port 0", 4, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct torus_config config = parse(cases[i].text);
        assert_int_equal(findings_expect(&config.findings, cases[i].rule, cases[i].part)->line,
                         cases[i].line);
        assert_int_equal(config.findings.count, 1);
        assert_int_equal(config.refused, cases[i].refused);
        torus_config_free(&config);
    }
}

static void only_slips_with_one_answer_are_mended(void **state)
{
    (void)state;
    static const struct {
        const char *text, *mended; /* NULL if it stays */
        bool accepted;
    } cases[] = {
        {"Torus 5 5 1 # ours\r\nXP_LINK 1 2\r\nyp_lnk 1 3",
         "torus 5 5 1 # ours\r\nxp_link 1 2\r\nyp_link 1 3", true},
        {"\xef\xbb\xbf# lab\n" SIZE SEED, "# lab\n" SIZE SEED, true},
        {"\xef\xbb\xbfTorus 5 5 1\n" SEED, SIZE SEED, true},
        {SIZE "xp_link 1\xc2\xa0"
              "2\nyp_link 1 3\n",
         SIZE SEED, true},
        {"torus 5 5 1\rxp_link 1 2\ryp_link 1 3", SIZE SEED, true},
        {"x_dateline 1\ny_dateline 2\n" SEED "torus 5 5 1",
         SIZE "x_dateline 1\ny_dateline 2\n" SEED, true},
        {SIZE SEED SIZE, SIZE SEED, true},
        {SIZE SEED "next_seed\n# spare\n", SIZE SEED "# spare\n", true},
        {SIZE SEED "port_order 2,1 # 7 is slow, 8 too\n",
         SIZE SEED "# 7 is slow, 8 too\nport_order 2 1\n", true},
        {SIZE "xp_link 1 0002c90200412740\nyp_link 1 0000000000200001\n",
         SIZE "xp_link 1 0x0002c90200412740\nyp_link 1 0x0000000000200001\n", true},
        {SIZE "xp_link 1 1234567890123456\nyp_link 1 3\n", NULL, true},
        {"torus 010 5 1\n" SEED, NULL, true},
        {SIZE "x_link 1 2\nyp_link 1 3\n", NULL, false},
        {SIZE SEED "dateline 1\n", NULL, false},
        {SIZE SEED "torus 6 6 1\n", NULL, false},
        {SIZE SEED "next_seed\nx_dateline 1\n", NULL, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct document document = {0};
        struct findings mended = {0};
        document_set_text(&document, (struct slice){cases[i].text, strlen(cases[i].text)});
        bool accepted = torus_config_mend(&document, &mended);
        assert_string_equal(document.text, cases[i].mended ? cases[i].mended : cases[i].text);
        assert_int_equal(accepted, cases[i].accepted);
        assert_int_equal(!mended.count, !cases[i].mended);
        findings_free(&mended);
        document_free(&document);
    }
}

static struct findings check_with(const char *engine, const char *torus, const char *name)
{
    const char *folder = rig_folder();
    struct error error;
    struct findings findings = {0};
    rig_file(folder, "shape", torus);
    char *text = xasprintf("qos TRUE\nrouting_engine %s\ntorus_config %s\n", engine, name);
    struct config_source source = {{rig_file(folder, "opensm.conf", text)}, .no_defaults = true};
    struct config *config = config_load(&source, &error);
    assume(config);
    check_all(config, NULL, LOW_TURN_PACKET, &findings);
    config_free(config);
    free(text);
    return findings;
}

static void check_speaks_of_the_file_only_while_the_engine_is_listed(void **state)
{
    (void)state;
    struct findings findings = check_with("updn,torus-2QoS", "torus 010 5 1\n" SEED, "shape");
    const struct finding *octal = findings_expect(&findings, "octal-number", "010");
    assert_true(octal->in_torus_file);
    assert_int_equal(octal->line, 1);
    findings_free(&findings);

    findings = check_with("torus-2QoS", "", "other");
    findings_expect(&findings, "missing-file", "does not route without it");
    findings_free(&findings);

    findings = check_with("updn", "nonsense", "shape");
    findings_expect_none(&findings, "syntax");
    findings_free(&findings);
}

static void opensms_option_may_be_cut_short(void **state)
{
    (void)state;
    static const char line[] = "opensm\0-t\0"
                               "200\0-torus\0a\0--torus_config=b\0-t100";
    struct master_source source = {0};
    opensm_read_arguments(line, strlen("opensm -t 200 -torus a "), &source);
    assert_string_equal(source.torus_file, "a");
    opensm_read_arguments(line, sizeof line, &source);
    assert_string_equal(source.torus_file, "b");
    master_source_free(&source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_keyword_is_read),
        cmocka_unit_test(one_slip_gives_one_finding_on_its_line),
        cmocka_unit_test(only_slips_with_one_answer_are_mended),
        cmocka_unit_test(check_speaks_of_the_file_only_while_the_engine_is_listed),
        cmocka_unit_test(opensms_option_may_be_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
