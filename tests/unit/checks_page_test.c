/* docs/checks.md lists the rules as the table has them, and each example triggers its rule. */
#include "qos/base/file.h"
#include "support/findings.h"
#include "support/ring.h"

#define FENCE "```text\n# "

static char *page;

/* Writes out the page's {CR}, {no-break space} and {N times TEXT}, where \n is a line end. */
static char *expand(const char *text, size_t length)
{
    char *expanded = NULL;
    size_t size;
    FILE *out = open_memstream(&expanded, &size);
    for (const char *end = text + length; text < end; text++) {
        if (*text != '{') {
            fputc(*text, out);
            continue;
        }
        char *rest;
        unsigned long times = strtoul(text + 1, &rest, 10);
        if (!times)
            fputs(strncmp(text, "{CR}", 4) ? "\xc2\xa0" : "\r", out);
        while (times--)
            for (const char *at = rest + strlen(" times "); *at != '}'; at++)
                fputc(*at == '\\' ? (at++, '\n') : *at, out);
        text = strchr(text, '}');
    }
    fclose(out);
    return expanded;
}

static void hold_table(struct fabric *fabric, struct port *port, const char *kind, const char *text)
{
    struct error error;
    struct vlarb table;
    struct sl2vl row;
    if (!strcmp(kind, "sl2vl")) {
        assume(sl2vl_parse(text, &row, &error));
        tables_set_row(port, &port->live, 0, fabric_sl2vl(fabric, &row));
    } else {
        assume(vlarb_parse(text, &table, &error));
        *(strcmp(kind, "low") ? &port->live.high : &port->live.low) = fabric_vlarb(fabric, &table);
    }
}

/* "gpu01/P1 runs 2 VLs". */
static void make_true(struct session *session, char *sentence)
{
    struct port *port = rig_port(session, strsep(&sentence, " "));
    assume(sentence);
    uint64_t number = strtoull(sentence + strcspn(sentence, "0123456789"), NULL, 0);
    if (strstr(sentence, "holds ")) {
        strsep(&sentence, " ");
        const char *kind = strsep(&sentence, " ");
        hold_table(session->fabric, port, kind, sentence);
    } else if (strstr(sentence, "runs ")) {
        port->vls = number;
    } else if (strstr(sentence, "has MTU ")) {
        port->mtu = number;
    } else if (strstr(sentence, "has width ")) {
        port->rate.lanes = number;
    } else if (strstr(sentence, " P_Keys")) {
        port->node->partition_cap = number;
    } else if (strstr(sentence, "is on NVIDIA device ")) {
        port->node->vendor_id = 0x2c9;
        port->node->device_id = number;
    } else {
        assert_int_equal(strstr(sentence, "has GUID ") ? port->guid : port->low_cap, number);
    }
}

static void run_example(const char *id, const char *section)
{
    struct config_source source = {.no_defaults = true};
    struct session *session = NULL;
    const char *folder = rig_folder();
    for (const char *at = section; (at = strstr(at, FENCE));) {
        at += strlen(FENCE);
        const char *body = strchr(at, '\n') + 1;
        char *text = expand(body, strstr(body, "```") - body), *rest = text;
        for (enum config_file file = 0; file < CONFIG_FILES; file++)
            if (!strncmp(at, config_file_name(file), body - at - 1))
                source.path[file] = rig_file(folder, config_file_name(file), text);
        if (!strncmp(at, "names.map\n", body - at) || !strncmp(at, "limits.conf\n", body - at) ||
            !strncmp(at, "torus.conf\n", body - at))
            rig_file(folder, label_printf("%.*s", (int)(body - at - 1), at).text, text);
        if (!strncmp(at, "fabric\n", body - at))
            for (session = findings_open_fabric(NULL); rest && *rest;)
                make_true(session, strsep(&rest, "\n"));
        free(text);
    }
    /* A file that opensm.conf names is looked for only where defaults apply. */
    if (!strcmp(id, "missing-file"))
        source = (struct config_source){
            {source.path[CONFIG_OPENSM], NULL, rig_file(folder, "partitions.conf", "")}};

    struct error error;
    struct findings findings = {0};
    source.master.working_folder = (char *)folder;
    struct config *config = config_load(&source, &error);
    assume(config);
    check_all(config, session ? session->fabric : NULL, LOW_TURN_PACKET, &findings);
    findings_expect(&findings, id, "");
    findings_free(&findings);
    config_free(config);
    if (session)
        session_close(session);
}

/* "a ring of 5 switches", and perhaps "sw1 has no route to h2". */
static void run_ring_example(const char *id, const char *example)
{
    char from[16], to[16];
    const char *hole = strstr(example, "\nsw");
    struct push_rig *rig = ring_open(strtoul(example + strcspn(example, "0123456789"), NULL, 10));
    if (hole && sscanf(hole, " %15s has no route to %15s", from, to) == 2)
        ring_poke_route(rig, from, to, SIM_NO_ROUTE);
    assert_non_null(
        strstr(rig_run(rig->session, "check --routes").output, label_printf("[%s]", id).text));
    push_rig_close(rig);
}

static void the_page_has_each_rule_with_an_example_that_triggers_it(void **state)
{
    (void)state;
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        const struct rule_info *info = &rule_table[rule];
        char *heading = xasprintf("### `%s`\n\n**%s**: %s\n", info->id,
                                  severity_name(info->severity), info->sentence);
        const char *start = strstr(page, heading);
        if (!start)
            fail_msg("docs/checks.md needs this, and an example:\n%s", heading);
        const char *end = strstr(start, "\n##");
        char *section = xstrndup(start, end ? (size_t)(end - start) : strlen(start));
        const char *ring = strstr(section, FENCE "routes\n");
        if (ring)
            run_ring_example(info->id, ring);
        else
            run_example(info->id, section);
        free(section);
        free(heading);
    }
}

static void the_page_has_no_other_rule(void **state)
{
    (void)state;
    size_t headings = 0;
    for (const char *at = page; (at = strstr(at, "\n### ")); at++)
        headings++;
    assert_int_equal(headings, RULE_COUNT);
}

int main(void)
{
    struct error error;
    size_t length;
    page = file_read("docs/checks.md", FILE_SIZE_LIMIT, &length, &error);
    if (!page)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_has_each_rule_with_an_example_that_triggers_it),
        cmocka_unit_test(the_page_has_no_other_rule),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free(page);
    return failures;
}
