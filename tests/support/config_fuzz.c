#include "support/config_fuzz.h"

#include "support/small_fabric.h"

#include "qos/config/match.h"
#include "support/fixes.h"

static void require(bool promise)
{
    if (!promise)
        abort();
}

static void use(const struct config *config, const struct fabric *fabric)
{
    struct subnet *subnet = subnet_new(config, fabric, NULL);
    struct path_request request = {fabric->local, .has_service_id = true, .service_id = 0x10016};
    fabric_each_port (port, fabric) {
        struct file_tables tables;
        uint16_t pkeys[4];
        subnet_port_tables(subnet, port, &tables);
        require(tables.arbitration.low.count <= port->low_cap);
        require(subnet_pkeys(subnet, port, pkeys, COUNT_OF(pkeys)) > 0);
        request.destination = port;
        struct path_answer answer = path_match(subnet, &request, NULL);
        require(answer.sl < SL_COUNT && *path_refusal_text(&answer, &request).text);
    }
    vec_each (rule, &config->policy.rules)
        require(*policy_rule_text(rule).text);
    subnet_free(subnet);
}

/* A file that OpenSM drops is never without a finding that says so. */
static void check_findings(const struct config *config)
{
    require(!config->policy.dropped || findings_count(&config->findings, SEVERITY_ERROR));
    require(!config->partitions.failed_open || config->findings.count);
    vec_each (finding, &config->findings)
        require(*finding->message && strchr(".?", finding->message[strlen(finding->message) - 1]) &&
                finding->line <= document_line_count(&config->documents[finding->file]) + 1);
}

void config_fuzz(enum config_file file, const uint8_t *data, size_t size)
{
    static struct fabric *fabric;
    if (!fabric)
        fabric = small_fabric();
    struct config *config = config_from_texts((const char *[CONFIG_FILES]){"qos TRUE\n"});
    config_set_text(config, file, (struct slice){size ? (const char *)data : "", size});
    check_findings(config);
    use(config, fabric);

    struct edits edits = {0};
    fixes_gather(&config->findings, &edits);
    if (file == CONFIG_OPENSM)
        config_edit_key(config, "qos_sl2vl", "1,0", &edits);
    if (config->partitions.entries.count)
        partitions_edit_flag(&config->documents[file], config->partitions.entries.at, "sl", "3",
                             &edits);
    config_edit(config, &edits);
    check_findings(config);
    edits_free(&edits);
    config_free(config);
}
