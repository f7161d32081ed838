/* `class`: the traffic classes, and planning their shares. */
#include "qos/check.h"
#include "qos/config/subnet.h"
#include "sm/mad/read.h"
#include "sm/master.h"
#include "sm/push.h"
#include "sm/session/jobs.h"
#include "ui/commands/rate_limits.h"

#include <math.h>

#define CLASS_USAGE "use class, class set " CLASS_SYNTAX "... or class remove NAME..."

static json_t *json_class(const struct config *config, const struct classes *classes,
                          const struct traffic_class *class, const struct class_share *least)
{
    struct label setting = class_host_setting(classes, class);
    json_t *vls = json_array();
    for (int vl = 0; vl < DATA_VLS; vl++)
        if (least->vls >> vl & 1)
            json_array_append_new(vls, json_integer(vl));
    return json_pack("{ss si sf sb so? so? so so? sb ss so ss?}", "name", class->name.text, "sl",
                     class->sl, "wanted", class->wanted, "priority", class->priority, "share",
                     isnan(least->share) ? NULL : json_real(least->share), "met",
                     isnan(least->share) ? NULL : json_boolean(least->met), "vls", vls, "least_on",
                     least->port ? json_port(least->port) : NULL, "shares_vl", class->may_share,
                     "match", class_match_text(config, class).text, "host_settings",
                     *setting.text ? json_pack("[s]", setting.text) : json_array(), "caveat",
                     class_caveat(config, class));
}

static void print_row(FILE *out, const struct config *config, const struct traffic_class *class,
                      const struct class_share *least)
{
    fprintf(out, "%-14s %2u  %-4s %8s  %9s%s %s\n", class->name.text, class->sl,
            least->vls ? text_bit_ranges(least->vls).text : "-",
            class_is_planned(class) ? class_wanted_text(class).text : "-",
            class_share_text(class, least).text, least->met ? " " : "!",
            class_match_text(config, class).text);
}

static void print_notes(FILE *out, const struct config *config, const struct classes *classes,
                        const struct traffic_class *class)
{
    struct label setting = class_host_setting(classes, class);
    const char *name = class->name.text, *caveat = class_caveat(config, class);
    if (*setting.text)
        fprintf(out, "%s picks its own SL, with no path query. On the hosts: %s\n", name,
                setting.text);
    if (class->priority)
        fprintf(out, "%s goes first, and the other shares are of what it leaves.\n", name);
    if (class->may_share)
        fprintf(out, "%s shares its VL, so the share is that of all traffic on it.\n", name);
    uint16_t adaptive = settings_adaptive_sls(&config->settings);
    if (adaptive & 1 && !(adaptive >> class->sl & 1) && class_is_planned(class))
        fprintf(out, "%s is not routed adaptively, since ar_sl_mask lacks SL%u.\n", name,
                class->sl);
    if (caveat)
        fprintf(out, "%s: %s.\n", name, caveat);
}

static void print_classes(struct call *call, const struct classes *classes,
                          const struct class_share *least)
{
    const struct config *config = call->session->config;
    fprintf(call->out, "%-14s %2s  %-4s %8s  %9s  %s\n", "class", "SL", "VL", "wanted", "predicted",
            "match");
    vec_each (class, classes)
        print_row(call->out, config, class, &least[class - classes->at]);
    fprintf(call->out, "\nPredicted for a full link: %s.\n",
            call->session->fabric ? "the least on any port" : "by the files, with no fabric");
    if (classes->routing == ROUTING_TORUS)
        fprintf(call->out, "Between switches that takes all four VLs of a level to be busy.\n");
    vec_each (class, classes)
        print_notes(call->out, config, classes, class);
}

static enum policy_state state_of_policy(const struct session *session)
{
    struct subnet *subnet = subnet_new(session->config, session->fabric, NULL);
    if (!master_is_active(session->master))
        subnet_heed_line_ends(subnet);
    enum policy_state state = subnet_policy_state(subnet);
    subnet_free(subnet);
    return state;
}

static void list_classes(struct call *call)
{
    const struct session *session = call->session;
    struct classes classes;
    classes_list(session->config, &classes);
    struct class_share *least =
        check_class_shares(session->config, session->fabric, session->options.low_turn);
    enum policy_state policy = state_of_policy(session);
    json_t *caps = json_array();
    vec_each (class, &classes)
        rate_limits_on_class(session, class, &least[class - classes.at], caps);
    if (call->json) {
        json_t *list = json_array();
        vec_each (class, &classes)
            json_array_append_new(
                list, json_class(session->config, &classes, class, &least[class - classes.at]));
        call_print_json(call, json_pack("{so ss ss sO}", "classes", list, "predicted_from",
                                        session->fabric ? "ports" : "files", "policy",
                                        policy_state_name(policy), "warnings", caps));
    } else {
        print_classes(call, &classes, least);
        for (size_t i = 0; i < json_array_size(caps); i++)
            fprintf(call->out, "warning: %s\n", json_string_value(json_array_get(caps, i)));
        if (policy == POLICY_DROPPED)
            fputs("OpenSM drops this policy, so none of its rules is in force; see \"check\".\n",
                  call->out);
    }
    json_decref(caps);
    free(least);
    vec_free(&classes);
}

/* With no fabric at hand it is the files alone. */
static void read_fabric(struct call *call, bool lists)
{
    struct session *session = call->session;
    struct error ignored;
    if (!session_attach(session, &ignored) || !session->engine)
        return;
    push_sample_routing(session);
    bool afresh = lists && call->front->caller != CALLER_CONSOLE; /* which keeps reading them */
    read_ports(session, NULL, READ_OVERVIEW | (afresh ? 0 : READ_MISSING), PRIORITY_OPERATOR,
               &call->front->progress);
}

static void tell_broadcast(struct call *call)
{
    const struct config *now = call->session->config;
    const struct config *then = workspace_applied(call->session->workspace);
    bool moved = false;
    vec_each (partition, &now->partitions.in_force) {
        const struct partition *old = partitions_find(&then->partitions, partition->pkey);
        moved |= old && partition_broadcast(partition) && old->sl != partition->sl;
    }
    if (moved && !call->json && !master_is_active(call->session->master))
        fprintf(call->out, "OpenSM moves a broadcast group to its new SL only when it restarts.\n");
}

static enum status run_class(struct call *call)
{
    bool lists = !call->argc || (call->argc == 1 && !strcmp(call->argv[0], "list"));
    struct class_change change = {
        .words = call->argv + !lists,
        .count = lists ? 0 : call->argc - 1,
        .removes = !lists && !strcmp(call->argv[0], "remove"),
        .share_vls = call_flag(call, "share-vls"),
        .low_turn = call->session->options.low_turn,
    };
    if (!lists && (!change.count || (!change.removes && strcmp(call->argv[0], "set") != 0)))
        return call_end(call, STATUS_USAGE, CLASS_USAGE);
    if (!lists && call->front->caller == CALLER_SHELL)
        return call_end(call, STATUS_USAGE,
                        "class %s only stages: use it at the console's prompt, or in batch with "
                        "save or push",
                        call->argv[0]);
    read_fabric(call, lists);
    for (size_t i = 0; call->session->fabric && i < change.count; i++)
        if (!session_read_jobs_for(call->session, change.words[i], &call->result))
            return STATUS_USAGE;
    if (!lists && !classes_stage(call->session->workspace, &change, &call->result))
        return STATUS_USAGE;
    list_classes(call);
    if (!lists)
        tell_broadcast(call);
    return STATUS_OK;
}

static const struct flag class_flags[] = {
    {"share-vls", NULL, "where there are too few VLs, let the smallest classes share one"},
    {0},
};

const struct command class_commands[] = {
    {"class", "[set|remove] [NAME=SHARE...]",
     "list the traffic classes, or stage all that gives each its least share", 0, ANY_NUMBER,
     COMMAND_WAITS | COMMAND_JSON, class_flags, run_class},
    {0},
};
