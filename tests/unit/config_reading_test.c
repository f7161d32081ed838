/* What the three parsers make of a file, what they report, and what their fixes leave. */
#include "qos/config.h"
#include "support/fixes.h"
#include "support/testing.h"

#define ULPS(lines) "qos-ulps\ndefault : 0\n" lines "\nend-qos-ulps\n"
#define LEVEL(lines)                                                                               \
    "qos-levels\nqos-level\nname: default\n" lines "\nend-qos-level\nend-qos-levels\n"
#define GROUP(lines)                                                                               \
    "port-groups\nport-group\n" lines "\nend-port-group\nend-port-groups\n" ULPS("")
#define RULE(lines)                                                                                \
    "qos-match-rules\nqos-match-rule\n" lines "\nend-qos-match-rule\nend-qos-match-rules\n"
#define BOM "\xef\xbb\xbf"
#define NO_BREAK "\xc2\xa0"

struct fault {
    const char *text;
    const char *findings; /* "rule:line ..." */
    const char *says;     /* a part of the first message */
    const char *mended;   /* the text after every fix; NULL if there is none */
};

static struct config *parse(enum config_file file, const char *text)
{
    const char *texts[CONFIG_FILES] = {"qos TRUE\n"};
    texts[file] = text;
    return config_from_texts(texts);
}

static struct label summary(const struct config *config)
{
    struct label text = {""};
    vec_each (finding, &config->findings)
        text = label_printf("%s%s%s:%u", text.text, *text.text ? " " : "",
                            rule_table[finding->rule].id, finding->line);
    return text;
}

static void fix_all(struct config *config)
{
    for (int round = 0; round < 5; round++) {
        struct edits edits = {0};
        fixes_gather(&config->findings, &edits);
        config_edit(config, &edits);
        edits_free(&edits);
    }
}

static void check_faults(enum config_file file, const struct fault *faults, size_t count,
                         bool refused)
{
    for (const struct fault *fault = faults; fault < faults + count; fault++) {
        struct config *config = parse(file, fault->text);
        if (strcmp(summary(config).text, fault->findings) != 0)
            fail_msg("%s\ngives \"%s\", not \"%s\"", fault->text, summary(config).text,
                     fault->findings);
        if (fault->says)
            assert_contains(config->findings.at->message, fault->says);
        vec_each (finding, &config->findings)
            assert_non_null(strchr(".?", finding->message[strlen(finding->message) - 1]));
        if ((config->policy.dropped || config->partitions.failed_open) != refused)
            fail_msg("%s\nis wrongly %s", fault->text, refused ? "accepted" : "refused");
        fix_all(config);
        assert_string_equal(config->documents[file].text,
                            fault->mended ? fault->mended : fault->text);
        if (fault->mended)
            assert_string_equal(summary(config).text, "");
        config_free(config);
    }
}

static void test_opensm_conf_faults(void **state)
{
    (void)state;
    static const struct fault faults[] = {
        {"qos\t\"TRUE\" # on\r\n\r\nqos_vlarb_low 0:0x10, 1:4,\r\nqos_max_vls 0\nqos_high_limit -1",
         ""},
        {BOM "qos TRUE\n", "hidden-character:1",
         "byte-order mark (U+FEFF): OpenSM ignores the line", "qos TRUE\n"},
        {BOM "# remark\n", "hidden-character:1", "warns", "# remark\n"},
        {"qos" NO_BREAK "TRUE\n", "hidden-character:1", "no-break space", "qos TRUE\n"},
        {"qos TRUE" NO_BREAK "\n", "hidden-character:1", "as FALSE", "qos TRUE \n"},
        {"qos_vlarb_low 0:4," NO_BREAK "1:5\n", "hidden-character:1", "as 0:4,0:0,1:5",
         "qos_vlarb_low 0:4, 1:5\n"},
        {"qos_sl2\xc2\xadvl (null)\n", "hidden-character:1", "soft hyphen", "qos_sl2vl (null)\n"},
        {"qos TRUE # caf\xc3\xa9" NO_BREAK "\n", ""},
        {"# a\rqos TRUE\r", "hidden-character:1", "carriage returns alone", "# a\nqos TRUE\n"},
        {"\xff\xfeq", "hidden-character:1", "UTF-16"},
        {"qos true # on\n", "not-true:1", "reads it as FALSE", "qos TRUE # on\n"},
        {"qos false\n", ""},
        {"qos_vlarb_high: 0:4\n", "key-punctuation:1", "colon: OpenSM ignores",
         "qos_vlarb_high 0:4\n"},
        {"qos_vlarb_low = 0:5,1:7\n", "key-punctuation:1", "as 0:0,5:1,7:0",
         "qos_vlarb_low 0:5,1:7\n"},
        {"qos=true\n", "key-punctuation:1", "equals sign", "qos TRUE\n"},
        {"qos_vlarb_low 0:64 , 1:128  # c\n", "shifted-list:1", "programs 0:64,0:1,8:0",
         "qos_vlarb_low 0:64,1:128  # c\n"},
        {"qos_vlarb_low 0:4,,1:5\n", "shifted-list:1", "programs 0:4,0:1,5:0",
         "qos_vlarb_low 0:4,1:5\n"},
        {"qos_vlarb_low 0:010\n", "octal-number:1", "programs 0:8", "qos_vlarb_low 0:10\n"},
        {"qos_vlarb_low 0:64 ,1:064\n", "shifted-list:1", "a blank before a comma",
         "qos_vlarb_low 0:64,1:64\n"},
        {"qos_vlarb_low 0:08,1:64\n", "shifted-list:1", "read as octal",
         "qos_vlarb_low 0:8,1:64\n"},
        {"qos_high_limit 010\n", "octal-number:1", "octal: 8", "qos_high_limit 10\n"},
        {"qos_vlarb_low 0:256,1:512\n", "out-of-range:1 out-of-range:1", "becomes weight 0",
         "qos_vlarb_low 0:128,1:255\n"},
        {"qos_vlarb_low 15:64\n", "out-of-range:1", "becomes VL0"},
        {"qos_sl2vl -1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,17\n", "out-of-range:1 out-of-range:1",
         "becomes VL15"},
        {"qos_high_limit 8192\n", "out-of-range:1", "programs 0", "qos_high_limit 2\n"},
        {"qos_high_limit high\nmax_op_vls 300\nlmc 8\n", "syntax:1 out-of-range:2 out-of-range:3",
         "reads it as 0"},
        {"qos_vlarb_low 64,128\nqos_sl2vl 0-7\n", "syntax:1 syntax:2", "programs 4:128"},
        {"qos_vlarb_low\n", "empty-value:1", "not the default", ""},
        {"qos_sl2vl 2,1,1\n", "short-sl2vl:1", "SL3-15",
         "qos_sl2vl 2,1,1,0,0,0,0,0,0,0,0,0,0,0,0,0\n"},
        {"qos_sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,2\n", "long-list:1", "17",
         "qos_sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1\n"},
        {"qos_vlarb_lwo 0:1\n", "unknown-key:1", "did you mean qos_vlarb_low?",
         "qos_vlarb_low 0:1\n"},
        {"sweep_intreval 5\n", "unknown-key:1", "did you mean sweep_interval?"},
        {"qos_sw2sw_sl2vl (null)\nmax_op_vls_ca 2\n", "nvidia-key:1", "are NVIDIA-only"},
        {"sm_db_dump FALSE\nvs_max_outstanding_mads 500\nn2n_max_outstanding_mads 500\n",
         "nvidia-key:1", "and 1 more key are NVIDIA-only"},
        {"hbf_seed 0\npm_max_outstanding_mads 5\nmax_wire_smps3 1\n", "nvidia-key:1", "2 unknown"},
        {"max_op_vls_cas 2\n", "unknown-key:1", "did you mean max_op_vls_ca?"},
        {"ar_sl_maks 1\n", "unknown-key:1", "did you mean ar_sl_mask?"},
        {"ar_sl_mask 0x1ffff\n", "out-of-range:1 nvidia-key:1", "from 0 to 65535"},
        {"some_novelty 1\nar_sl_mask 1\nsweep_intreval 5\n", "nvidia-key:1 unknown-key:3",
         "probably NVIDIA-only"},
        {"qos FALSE\nlmc 0\nqos TRUE\n", "duplicate-key:1", "again on line 3", "lmc 0\nqos TRUE\n"},
    };
    check_faults(CONFIG_OPENSM, faults, COUNT_OF(faults), false);
}

static void test_policies_that_opensm_drops(void **state)
{
    (void)state;
    static const struct fault faults[] = {
        {ULPS("lustre : 2"), "unknown-ulp:3", "drops the whole policy",
         ULPS("any, service-id 0x10603db : 2")},
        {ULPS("ipiob : 2"), "unknown-ulp:3", NULL, ULPS("ipoib : 2")},
        {ULPS("any, service-id=0x10 : 5"), "syntax:3", "\"=0x10 : 5\"",
         ULPS("any, service-id 0x10 : 5")},
        {ULPS("any service_id 0x10 : 5"), "syntax:3", "must be followed",
         ULPS("any, service-id 0x10 : 5")},
        {ULPS("srp : 1\nsdp : 16\nrds, port-num 70000 : 1\nmpi : 2"),
         "syntax:3 out-of-range:4 out-of-range:5 unknown-ulp:6"},
        {BOM ULPS("nfs : 1"), "hidden-character:1 unknown-ulp:3", "byte-order mark",
         ULPS("any, service-id 0x1064e51 : 1")},
        {"qos\xc2\xadulps\ndefault : 0\n\nend-qos-ulps\n", "hidden-character:1", "soft hyphen",
         ULPS("")},
        {ULPS(NO_BREAK "sdp : 1"), "hidden-character:3", "drops the whole policy",
         ULPS(" sdp : 1")},
        {"qos-ulps\nsdp : 1\nend-qos-ulps\n", "no-default-level:1", NULL,
         "qos-ulps\nsdp : 1\n    default : 0\nend-qos-ulps\n"},
        {"", "no-default-level:1", NULL, "qos-ulps\n    default : 0\nend-qos-ulps\n"},
        {"port-groups\n# none\nend-port-groups\n" ULPS(""), "empty-section:1", NULL,
         "# none\n" ULPS("")},
        {"qos-ulps\ndefault : 0\n", "syntax:1", "no end-qos-ulps",
         "qos-ulps\ndefault : 0\nend-qos-ulps\n"},
        {"default : 0\n\nend-qos-ulps\n", "syntax:1", "between qos-ulps and", ULPS("")},
        {LEVEL("sl: 1\nmtu-limit: 2048"), "mtu-in-bytes:5", NULL, LEVEL("sl: 1\nmtu-limit: 4")},
        {LEVEL("sl: 1\nmtu-limit: 4k"), "mtu-in-bytes:5", NULL, LEVEL("sl: 1\nmtu-limit: 5")},
        {LEVEL("sl: 1\nrate-limit: 100"), "rate-in-gbps:5", NULL, LEVEL("sl: 1\nrate-limit: 16")},
        {LEVEL("sl: 1\nrate-limit: 10 Gb/s"), "rate-in-gbps:5", NULL,
         LEVEL("sl: 1\nrate-limit: 3")},
        {LEVEL("sl: 1\nrate-limit: 23"), "out-of-range:5"},
        {LEVEL("SL = 1"), "syntax:4", "should be \"sl:\"", LEVEL("sl: 1")},
        {LEVEL("mtu_limit: 4\nsl: 1"), "syntax:4", NULL, LEVEL("mtu-limit: 4\nsl: 1")},
        {LEVEL("use: none"), "syntax:2", "has no sl"},
        {LEVEL("sl: 1\nsl: 2\nsource: a\nuse:"), "syntax:5 syntax:6 syntax:7", "a second sl"},
        {GROUP("name: my-port-group"), "syntax:3", "keyword port-group",
         GROUP("name: \"my-port-group\"")},
        {GROUP("name: g\nport-guid: 1, 2,"), "syntax:4", "missing after",
         GROUP("name: g\nport-guid: 1, 2")},
        {GROUP("name: g\nport-name: gpu01\nnode-type: host"), "syntax:4 syntax:5", "such as /P1"},
        {GROUP("name: disks") RULE("source: hosts\nqos-level-name: x"),
         "unknown-group:12 unknown-level:13"},
        {LEVEL("sl: 1") RULE("qos-level-name: defualt"), "unknown-level:9", NULL,
         LEVEL("sl: 1") RULE("qos-level-name: default")},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct config *config = parse(CONFIG_POLICY, faults[i].text);
        assert_true(findings_count(&config->findings, SEVERITY_ERROR) > 0);
        config_free(config);
    }
    check_faults(CONFIG_POLICY, faults, COUNT_OF(faults), true);
}

static void test_policies_that_are_kept(void **state)
{
    (void)state;
    static const struct fault faults[] = {
        {"qos-ulps\tDEFAULT:1 SDP , port-num 1-5 : 2 # c\nend-qos-ulps", ""},
        {GROUP("name: g\nuse: the \xe2\x80\x9c"
               "fast\xe2\x80\x9d ones, sl: 3\nport-guid: 1,\n  2"),
         ""},
        {"qos-ulps\r\ndefault : 0\r\n\r\nend-qos-ulps\r\n", "line-ends:1",
         "OpenSM drops the whole policy", ULPS("")},
        {ULPS("") "# end", "line-ends:5", "no line feed", ULPS("") "# end\n"},
        {GROUP("name: g\nport-name: n1 HCA-1/P1"), "unquoted-name:4", "looks for n1HCA-1/P1",
         GROUP("name: g\nport-name: \"n1 HCA-1/P1\"")},
        {GROUP("name: g\nport-name:" NO_BREAK "n/P1"), "hidden-character:4", "matches no name",
         GROUP("name: g\nport-name: n/P1")},
        {GROUP("name: g\nend-port-group\nport-group\nname: G"), "duplicate-name:6"},
        {LEVEL("sl: 16\npacket-life: 64"), "out-of-range:4 out-of-range:5", "has no path"},
        {ULPS("any, pkey 010 : 1"), "octal-number:3", NULL, ULPS("any, pkey 10 : 1")},
        {ULPS("default : 3"), "duplicate-key:2", NULL, "qos-ulps\ndefault : 3\nend-qos-ulps\n"},
        {"qos-setup\nvlarb-tables\nvlarb-scope\ngroup: none\nvlarb-low: 99:999\nend-vlarb-scope\n"
         "end-vlarb-tables\nend-qos-setup\n" ULPS(""),
         "unknown-group:4 out-of-range:5"},
    };
    check_faults(CONFIG_POLICY, faults, COUNT_OF(faults), false);
}

static void test_partitions_that_fail_open(void **state)
{
    (void)state;
    static const struct fault faults[] = {
        {"# nothing\n", "no-partitions:0"},
        {"a=1 : ALL\n  ;\n", "syntax:2", "full member of the default", "a=1 : ALL\n  NONE;\n"},
        {"a=1 : ALL # c\nb=2 : ALL;\n", "syntax:1", "semicolon", "a=1 : ALL; # c\nb=2 : ALL;\n"},
        {"a=1 : mgid=ff12::1;\n", "syntax:1", NULL, "a=1 : mgid=ff12::1\n    NONE;\n"},
        {"a=1 : all, 0002c90300001234;\n", "syntax:1 syntax:1", NULL,
         "a=1 : ALL, 0x0002c90300001234;\n"},
        {"a=1,\n ipoib : ALL;\nb=two : ALL;\n", "syntax:1 syntax:3", "no colon"},
        {BOM "# c\na=1 : ALL;\n", "hidden-character:1", NULL, "# c\na=1 : ALL;\n"},
    };
    check_faults(CONFIG_PARTITIONS, faults, COUNT_OF(faults), true);
}

static void test_partitions_that_are_kept(void **state)
{
    (void)state;
    static const struct fault faults[] = {
        {"a=1,ipo,def=f:\n\tmgid=ff12::1,sl=1 # c\n ALL,\n SELF=b; 2 : NONE", ""},
        {"a=1 : ALL;\r\n", "line-ends:1", "default partition", "a=1 : ALL;\n"},
        {"a=1, mtu=2048, rate=56 : ALL;\n", "mtu-in-bytes:1 rate-in-gbps:1", NULL,
         "a=1, mtu=4, rate=12 : ALL;\n"},
        {"a=1, IPoIB : ALL=ful1;\n", "unknown-key:1 unknown-key:1", NULL,
         "a=1, ipoib : ALL=full;\n"},
        {"a=1, sl=16 : ALL;\nb=0x10002, sl : ALL;\n", "out-of-range:1 out-of-range:2 syntax:2",
         "ignores the flag"},
        {"a=1 :\nmgid=ff12:401b:8002::1\nmgid=ff12:401b::1,mtu=5\nmgid=fe80::1\nALL;\n",
         "multicast-mismatch:2 multicast-mismatch:3 syntax:4", "pkey"},
    };
    check_faults(CONFIG_PARTITIONS, faults, COUNT_OF(faults), false);
}

static void test_each_key_falls_back_by_itself(void **state)
{
    (void)state;
    struct config *config =
        parse(CONFIG_OPENSM, "qos_vlarb_low 0:1\nqos_ca_vlarb_low 0:2\nqos_ca_sl2vl 3\n"
                             "qos_ca_sl2vl (null)\nqos_high_limit 7\nqos_ca_high_limit 300\n");
    struct type_tables ca = settings_tables(&config->settings, PORT_CA);
    assert_string_equal(vlarb_format(&ca.arbitration.low).text, "0:2");
    assert_string_equal(origin_text(ca.origin[TABLE_LOW], TABLE_LOW).text,
                        "qos_ca_vlarb_low, line 2");
    assert_int_equal(ca.arbitration.limit, 7);
    assert_string_equal(sl2vl_format(&ca.row).text, "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7");
    assert_string_equal(origin_text(ca.origin[TABLE_SL2VL], TABLE_SL2VL).text, "built-in");
    assert_int_equal(settings_tables(&config->settings, PORT_SWE).arbitration.low.entry[0].weight,
                     1);
    config_free(config);
}

static void test_keys_are_never_shown(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "m_key 0x5ec4e7",       "m_key=0x5ec4e7",
        "m_key: 0x5ec4e7",      "m_key 0x5ec4e7z",
        "m_key0x5ec4e7",        "mkey 0x5ec4e7",
        "# sm_key\t0x5ec4e7",   ("m_key" NO_BREAK "0x5ec4e7"),
        (BOM "m_key 0x5ec4e7"), "m_key 0x5ec4e7\nm_key 0x5ec4e7",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct config *config = parse(CONFIG_OPENSM, lines[i]);
        vec_each (finding, &config->findings) {
            assert_lacks(finding->message, "5ec4e7");
            assert_lacks(finding->fix.description ? finding->fix.description : "", "5ec4e7");
        }
        char *shown = settings_display_line(document_line(config->documents, 1));
        assert_lacks(shown, "5ec4e7");
        free(shown);
        assert_int_equal(config->settings.m_key, i == 0 || i == COUNT_OF(lines) - 1 ? 0x5ec4e7 : 0);
        config_free(config);
    }
}

static void test_partitions_in_force(void **state)
{
    (void)state;
    struct config *config = parse(
        CONFIG_PARTITIONS, "one=0x8001, ipoib, sl=2, mtu=5 : ALL_CAS=full, 0x20=limited;\n"
                           "free, scope=5, scope=8 :\n mgid=ff12:601b::16, sl=4\n 0x20=both;\n"
                           "one, sl=3 : 0x30;\n");
    const struct partitions *partitions = &config->partitions;
    const struct partition *one = partitions_find(partitions, 1),
                           *given = partitions_find_name(partitions, "free");
    assume(one && given);
    assert_int_equal(given->pkey, 2);
    assert_int_equal(one->sl, 3);
    assert_int_equal(partition_broadcast(one)->flags.sl, 2);
    assert_int_equal(partition_broadcast(one)->flags.mtu, 5);
    assert_int_equal(partition_membership(one, 0x10, NODES_CA), MEMBER_FULL);
    assert_int_equal(partition_membership(one, 0x20, NODES_CA), MEMBER_LIMITED);
    assert_int_equal(partition_membership(one, 0x30, NODES_CA), MEMBER_LIMITED);
    assert_int_equal(partition_membership(one, 0x40, NODES_SWITCH), MEMBER_NONE);
    assert_int_equal(partition_membership(given, 0x20, NODES_CA), MEMBER_FULL);
    assert_int_equal(given->groups.count, 2);
    assert_memory_equal(given->groups.at[1].mgid, "\xff\x18\x60\x1b\x80\x02\0\0\0\0\0\0\0\0\0\x16",
                        16);
    const struct partition *everyone = partitions_find(partitions, 0xffff);
    assert_int_equal(partition_membership(everyone, 0x10, NODES_CA), MEMBER_LIMITED);
    assert_int_equal(partition_membership(everyone, 0x10, NODES_CA | NODES_SELF), MEMBER_FULL);
    config_free(config);
}

static void test_ranges_are_not_expanded(void **state)
{
    (void)state;
    struct config *config =
        parse(CONFIG_POLICY, GROUP("name: g\nport-guid: 0xffffffffffffffff-9, 8, 1-3, 2"));
    assert_string_equal(ranges_text(&config->policy.groups.at->guids).text,
                        "0x1-0x3,0x8-0xffffffffffffffff");
    config_free(config);
}

static void test_a_flood_of_faults_is_cut_short(void **state)
{
    (void)state;
    enum {
        SIZE = 40000
    };
    char *text = xcalloc(SIZE + 1, 1);
    for (size_t i = 0; i < SIZE; i++)
        text[i] = "?;\n"[i % 3];
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        struct config *config = parse(file, text);
        assert_int_equal(config->findings.count, 5001);
        assert_int_equal(config->findings.at[5000].rule, RULE_TOO_MANY);
        config_free(config);
    }
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_opensm_conf_faults),
        cmocka_unit_test(test_policies_that_opensm_drops),
        cmocka_unit_test(test_policies_that_are_kept),
        cmocka_unit_test(test_partitions_that_fail_open),
        cmocka_unit_test(test_partitions_that_are_kept),
        cmocka_unit_test(test_each_key_falls_back_by_itself),
        cmocka_unit_test(test_keys_are_never_shown),
        cmocka_unit_test(test_partitions_in_force),
        cmocka_unit_test(test_ranges_are_not_expanded),
        cmocka_unit_test(test_a_flood_of_faults_is_cut_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
