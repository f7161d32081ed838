/* OpenSM's command line, the folders of its files, and NVIDIA's enhanced policy. */
#include "qos/config/enhanced.h"
#include "sm/session/local_opensm.h"
#include "support/rig.h"

static const char *or_dash(const char *text)
{
    return text ? text : "-";
}

static void test_arguments_are_read_as_opensm_reads_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"opensm", "- - - - 0"},
        {"opensm -F a -Y b -P c -Q -R ftree", "a b c ftree 1"},
        {"opensm -Fa -Yb -Pd -Rar_updn", "a b d ar_updn 0"},
        {"opensm --config=a --qos_policy_file b --Pconfig c --qos", "a b c - 1"},
        {"opensm -config a -qos_pol=b -Pconfig c -routing_engine dor", "a b c dor 0"},
        {"opensm -BQF a", "a - - - 1"},
        {"opensm -F a -F b", "b - - - 0"},
        {"opensm -f -Q -c F -f/log/FQ --log_file Q", "- - - - 0"},
        {"opensm -verbose -guid_routing_order_file x -q local -F", "- - - - 0"},
        {"-Q -- -F a", "- - - - 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct label line = label_printf("%s", cases[i][0]);
        struct master_source source = {0};
        for (char *blank = line.text; (blank = strchr(blank, ' ')); blank++)
            *blank = '\0';
        opensm_read_arguments(line.text, strlen(cases[i][0]) + 1, &source);
        assert_string_equal(label_printf("%s %s %s %s %d", or_dash(source.path[CONFIG_OPENSM]),
                                         or_dash(source.path[CONFIG_POLICY]),
                                         or_dash(source.path[CONFIG_PARTITIONS]),
                                         or_dash(source.routing_engine), source.qos)
                                .text,
                            cases[i][1]);
        master_source_free(&source);
    }
}

static void test_the_folder_is_the_one_with_files(void **state)
{
    (void)state;
    const char *folders[] = {rig_folder(), rig_folder(), rig_folder(), NULL};
    assert_null(config_pick_folder(folders, NULL));
    rig_file(folders[1], "partitions.conf", "");
    assert_ptr_equal(config_pick_folder(folders, "elsewhere/opensm.conf"), folders[1]);
    rig_file(folders[2], "opensm.conf", "");
    assert_ptr_equal(config_pick_folder(folders, NULL), folders[2]);
    assert_ptr_equal(config_pick_folder(folders, label_printf("%s/opensm.conf.0", folders[0]).text),
                     folders[0]);
}

static struct enhanced_policy parse(const char *text)
{
    struct document document = {0};
    struct enhanced_policy policy = {0};
    document_set_text(&document, (struct slice){text, strlen(text)});
    enhanced_parse(&document, &policy);
    document_free(&document);
    return policy;
}

static void test_a_port_has_its_own_rule_or_the_default(void **state)
{
    (void)state;
    struct enhanced_policy policy =
        parse("# caps\r\nBW_NAMES\r\n\tslow=50 # Mb/s\r\nfree = 0\r\n\r\nBW_RULES\r\n"
              "0x11 = 5:slow , 7 : free\r\nstorage = 1:slow\r\ndefault = 7:slow");
    struct node adapter = {.type = NODE_CA}, leaf = {.type = NODE_SWITCH};
    assert_int_equal(policy.faults.count, 0);
    const struct enhanced_rule *own =
        enhanced_rule_of(&policy, &(struct port){&adapter, .guid = 0x11});
    assume(own && own->mbps[5] == 50 && !own->mbps[7]);
    const struct enhanced_rule *other =
        enhanced_rule_of(&policy, &(struct port){&adapter, .guid = 0x12});
    assume(other && !other->mbps[5] && other->mbps[7] == 50);
    assert_null(enhanced_rule_of(&policy, &(struct port){&leaf, .guid = 0x13}));
    enhanced_free(&policy);
}

#define NAMES "BW_NAMES\nslow = 50\n"
#define RULES NAMES "BW_RULES\n"

static void test_one_slip_gives_one_fault(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"slow = 50\nBW_RULES\ndefault = 1:slow\n", "1 error: the file must start"},
        {NAMES "default = 1:slow\n0x1 = 1:slow\n", "3 error: a line BW_RULES must"},
        {NAMES "BW_RULE\ndefault = 1:slow\n", "3 error: there is no section BW_RULE; did you"},
        {"BW_NAMES\rslow = 50\r", "0 error: its lines end in carriage returns"},
        {NAMES "bw_rules\n", "3 warning: there is no section"},
        {NAMES "fast = 4G\nBW_RULES\ndefault = 1:fast\n", "3 error: \"4G\" is not a rate"},
        {NAMES "fast = -1\n", "3 error: \"-1\" is not a rate"},
        {NAMES "fast 100\n", "3 error: the line is not NAME = RATE"},
        {NAMES "fast = 2000000\n", "3 warning: 2000000 Mb/s is more"},
        {NAMES "slow = 60\n", "3 warning: slow is defined on line 2"},
        {"\xef\xbb\xbf" RULES, "1 error: the line has a hidden character"},
        {RULES "default = 1:slwo\n", "4 error: no line of BW_NAMES above defines slwo"},
        {RULES "default = 16:slow\n", "4 error: \"16\" is not an SL"},
        {RULES "default = 1:slow 2:slow\n", "4 error: \"1:slow 2:slow\" is not SL:NAME"},
        {RULES "default =\n", "4 error: \"\" is not SL:NAME"},
        {RULES "0xzz = 1:slow\n", "4 error: \"0xzz\" is not a port's GUID"},
        {RULES "default = 1:slow, 1:slow\n", "4 warning: the rule names SL1 twice"},
        {RULES "0x01 = 1:slow\n0x1 = 2:slow\n", "5 warning: 0x1 has a rule on line 4"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct enhanced_policy policy = parse(cases[i][0]);
        if (policy.faults.count != 1)
            fail_msg("%zu faults in:\n%s", policy.faults.count, cases[i][0]);
        const struct enhanced_fault *fault = policy.faults.at;
        assert_contains(
            label_printf("%u %s: %s", fault->line, severity_name(fault->severity), fault->text)
                .text,
            cases[i][1]);
        enhanced_free(&policy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arguments_are_read_as_opensm_reads_them),
        cmocka_unit_test(test_the_folder_is_the_one_with_files),
        cmocka_unit_test(test_a_port_has_its_own_rule_or_the_default),
        cmocka_unit_test(test_one_slip_gives_one_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
