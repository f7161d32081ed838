/* `preset`: the built-in starting points, which are pieces of opensm.conf. */
#include "qos/base/assets.h"
#include "qos/config/subnet.h"
#include "qos/workspace/draft.h"
#include "ui/predict.h"

/* A preset's first line is "# " and what it is for. */
static struct label summary_of(const struct asset *preset)
{
    const char *text = preset->text + strlen("# ");
    return label_printf("%.*s", (int)strcspn(text, "\n"), text);
}

static json_t *preset_json(const struct asset *preset)
{
    return json_pack("{ss ss ss}", "name", asset_name(preset).text, "summary",
                     summary_of(preset).text, "text", preset->text);
}

static enum status list_presets(struct call *call)
{
    json_t *presets = json_array();
    for (const struct asset *it = asset_next(NULL, PRESETS); it; it = asset_next(it, PRESETS)) {
        if (call->json)
            json_array_append_new(presets, preset_json(it));
        else
            fprintf(call->out, "%-17s %s\n", asset_name(it).text, summary_of(it).text);
    }
    if (call->json)
        call_print_json(call, json_pack("{sO}", "presets", presets));
    json_decref(presets);
    return STATUS_OK;
}

static const struct asset *find_preset(const char *name, struct error *error)
{
    struct label names = {0};
    for (const struct asset *it = asset_next(NULL, PRESETS); it; it = asset_next(it, PRESETS)) {
        if (!strcmp(asset_name(it).text, name))
            return it;
        names = label_printf("%s%s%s", names.text, *names.text ? ", " : "", asset_name(it).text);
    }
    error_set(error, "there is no preset '%s'; there are %s", name, names.text);
    return NULL;
}

/* The plain presets set SL2VL, and the torus ones rely on the routing to set it. */
static bool suits_routing(const struct session *session, const struct config *preset,
                          struct error *error)
{
    const char *routing = draft_guarded_routing(session->fabric, session->config);
    bool for_torus = preset->settings.routing == ROUTING_TORUS;
    if (for_torus && (!routing || strcmp(routing, "torus-2QoS") != 0))
        return fail(error, "this preset is for a fabric that torus-2QoS routes, and this is none");
    if (!for_torus && routing)
        return fail(error, "this preset changes SL2VL, which %s relies on against deadlock",
                    routing);
    return true;
}

struct preset_staging {
    struct fabric *fabric;
    struct subnet *subnet;
    size_t staged, folded;
};

static void give_preset(void *context, const struct port *port, struct port_tables *tables)
{
    struct preset_staging *staging = context;
    struct file_tables given;
    subnet_port_tables(staging->subnet, port, &given);
    subnet_port_slots(staging->subnet, staging->fabric, port, tables);
    if (!tables->low && !tables->every_row)
        return;
    staging->staged++;
    staging->folded += !given.torus_translated &&
                       arbitration_weighted_vls(&given.written.arbitration) >> port->vls;
}

static enum status stage_ports(struct call *call, const struct config *preset,
                               const struct port_list *ports)
{
    struct fabric *fabric = call->session->fabric;
    struct preset_staging staging = {fabric, subnet_new(preset, fabric, NULL)};
    workspace_stage(call->session->workspace, ports, give_preset, &staging);
    subnet_free(staging.subnet);
    size_t staged = staging.staged, folded = staging.folded;
    if (!staged)
        return call_end(call, STATUS_USAGE, "none of these ports has QoS tables");
    if (call->json)
        call_print_json(call, json_pack("{ss sI sI}", "name", call->argv[0], "staged_ports",
                                        (json_int_t)staged, "folded_ports", (json_int_t)folded));
    struct label lanes = label_printf("VLs are folded on %s", text_count(folded, "port").text);
    return call_end_staged(call, staged, folded ? lanes.text : "every port has the VLs for it");
}

static enum status stage_preset(struct call *call, const struct asset *asset)
{
    const char *texts[CONFIG_FILES] = {[CONFIG_OPENSM] = asset->text};
    struct config *preset = config_from_texts(texts);
    struct port_list ports = {0};
    enum status status = STATUS_USAGE;
    if (call_target_to_stage(call, call->argv[1], &ports) &&
        suits_routing(call->session, preset, &call->result))
        status = stage_ports(call, preset, &ports);
    vec_free(&ports);
    config_free(preset);
    return status;
}

enum status run_preset(struct call *call)
{
    if (!call->argc)
        return list_presets(call);
    const struct asset *preset = find_preset(call->argv[0], &call->result);
    if (!preset)
        return STATUS_USAGE;
    if (call->argc == 2)
        return stage_preset(call, preset);
    if (call->json)
        call_print_json(call, preset_json(preset));
    else
        fputs(preset->text, call->out);
    return STATUS_OK;
}
