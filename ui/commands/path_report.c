/* `path`'s answer as text and as JSON. */
#include "path.h"
#include "qos/model/names.h"

#include "qos/classes.h"
#include "tuning.h"
#include "ui/commands/rate_limits.h"

#include <math.h>

enum hop_state {
    HOP_UNKNOWN,
    HOP_CARRIED,
    HOP_DROPPED,
    HOP_BLOCKED,
    HOP_CAN_STARVE,
    HOP_LINK_DOWN,
};

static const struct {
    const char *name, *words;
} hop_states[] = {
    [HOP_UNKNOWN] = {"unknown", "not known"},
    [HOP_CARRIED] = {"ok", ""},
    [HOP_DROPPED] = {"dropped", "dropped here: the SL maps to VL15"},
    [HOP_BLOCKED] = {"blocked", "blocked here: the VL has no weight"},
    [HOP_CAN_STARVE] = {"starved", "starves here while the high table is busy"},
    [HOP_LINK_DOWN] = {"down", "stopped here: the link is not active"},
};

struct hop_forecast {
    enum hop_state state;
    int vl;       /* -1 if it is not known */
    double share; /* negative if there is none */
};

static int vl_at(const struct hop *hop, int sl)
{
    if (sl >= 0 && !port_has_table(hop->out, TABLE_SL2VL))
        return 0;
    const struct sl2vl *row = sl >= 0 ? port_row(hop->out, STAGE_LIVE, hop->input) : NULL;
    return row ? row->vl[sl] : -1;
}

/* The share is that which is left when every VL that an SL maps to is busy. */
static struct hop_forecast forecast(const struct path_report *report, const struct hop *hop)
{
    const struct port *port = hop->out;
    int vl = vl_at(hop, report->carried_sl);
    struct arbitration arbitration;
    if (port->state != LINK_ACTIVE)
        return (struct hop_forecast){HOP_LINK_DOWN, vl, -1};
    if (vl == VL_DROP || vl >= port->vls)
        return (struct hop_forecast){HOP_DROPPED, vl, 0};
    if (vl < 0 || !port_arbitration(port, STAGE_LIVE, &arbitration))
        return (struct hop_forecast){HOP_UNKNOWN, vl, -1};
    if (!(arbitration_weighted_vls(&arbitration) >> vl & 1))
        return (struct hop_forecast){HOP_BLOCKED, vl, 0};

    uint16_t busy = (port_mapped_vls(port, STAGE_LIVE) & ((1U << port->vls) - 1)) | 1U << vl;
    double share = arbiter_predict(&arbitration, busy, port->mtu, report->low_turn).share[vl];
    return (struct hop_forecast){share > 0 ? HOP_CARRIED : HOP_CAN_STARVE, vl, share};
}

/* The classes that share the path's VL on this hop, or nothing. */
static struct label hop_classes(const struct path_report *report, const struct hop *hop, int vl)
{
    struct classes classes;
    classes_list(report->config, &classes);
    struct label names =
        vl < 0 ? (struct label){""} : classes_on_vl(&classes, hop->out, STAGE_LIVE, vl);
    vec_free(&classes);
    return names;
}

/* Empty if no policy is in force. */
static struct label rule_text(const struct path_answer *answer)
{
    return answer->rule ? policy_rule_text(answer->rule)
                        : text_sanitized(answer->level ? "default" : "");
}

static unsigned rule_line(const struct path_answer *answer)
{
    return answer->rule ? answer->rule->block.lines.first : answer->level->block.lines.first;
}

/* NULL for a line of qos-ulps, which has no level of its own. */
static const char *level_name(const struct path_report *report)
{
    const struct path_answer *answer = &report->answer;
    bool named =
        answer->rule ? !answer->rule->ulp : report->config->policy.default_level != NOT_GIVEN;
    return answer->level && named ? answer->level->name : NULL;
}

static struct label why_passed(const struct path_report *report, const struct match_rule *rule)
{
    return path_mismatch_text(path_rule_mismatch(report->subnet, rule, &report->request), rule,
                              &report->request);
}

static struct label why_no_policy(const struct path_report *report)
{
    unsigned pkey;
    const struct match_rule *rule = subnet_bad_ipoib_rule(report->subnet, &pkey);
    switch (subnet_policy_state(report->subnet)) {
    case POLICY_ABSENT:
        return label_printf("there is no policy file");
    case POLICY_QOS_OFF:
        return label_printf("qos is not TRUE, so the policy is not read");
    default:
        if (!report->config->policy.dropped && !rule)
            return label_printf("OpenSM drops the policy for its line ends");
        return report->config->policy.dropped || !rule
                   ? label_printf("OpenSM drops the policy for its errors; see \"check\"")
                   : label_printf("OpenSM drops the policy: line %u needs two full members in "
                                  "partition 0x%04x",
                                  rule->block.lines.first, pkey);
    }
}

typedef VEC(struct label) note_list;

static void note_routing(const struct path_report *report, note_list *notes)
{
    const struct settings *settings = &report->config->settings;
    if (settings->routing == ROUTING_PLAIN || report->answer.refusal)
        return;
    *vec_add(notes) = label_printf(
        "%s; %s",
        settings->routing == ROUTING_TORUS
            ? label_printf("torus-2QoS keeps only bit 3 of SL%u", report->answer.sl).text
            : label_printf("the routing engine discards SL%u for its own", report->answer.sl).text,
        report->carried_sl >= 0 ? label_printf("the SA answers SL%d", report->carried_sl).text
                                : "only its SA knows the final SL");
}

/* A request typed without a pkey is not the one that a program would make. */
static void note_linux_request(const struct path_report *report, note_list *notes)
{
    struct path_request request = report->request;
    if (request.has_pkey || report->answer.refusal ||
        (!request.has_service_id && !request.has_qos_class))
        return;
    request.has_pkey = true;
    request.pkey = report->answer.pkey;
    struct path_answer answer = path_match(report->subnet, &request, NULL);
    if (answer.rule && answer.rule != report->answer.rule)
        *vec_add(notes) = label_printf("Linux's requests carry a pkey, and with --pkey 0x%04x line "
                                       "%u matches instead and gives SL%u",
                                       request.pkey, rule_line(&answer), answer.sl);
}

static void note_index_0(const struct path_report *report, note_list *notes)
{
    uint16_t from = 0, to = 0;
    if (report->answer.refusal || report->request.source == report->request.destination)
        return;
    subnet_pkeys(report->subnet, report->request.source, &from, 1);
    subnet_pkeys(report->subnet, report->request.destination, &to, 1);
    if ((from ^ to) & PKEY_MASK || !((from | to) & PKEY_FULL))
        *vec_add(notes) =
            label_printf("the ends' P_Keys at index 0, 0x%04x and 0x%04x, cannot talk, "
                         "so programs that use that index hang; the indx0 flag moves "
                         "0x%04x there",
                         from, to, report->answer.pkey);
}

/* The forwarding tables hold only the static route. Under one switch there is no other. */
static bool is_adaptive(const struct path_report *report)
{
    return report->walk && report->walk->hop_count > 2 && report->carried_sl >= 0 &&
           settings_adaptive_sls(&report->config->settings) >> report->carried_sl & 1;
}

/* A sentence for each cap on the source that is under its share. */
static json_t *caps_of(const struct path_report *report)
{
    json_t *texts = json_array();
    const struct hop *first = report->walk && report->walk->hop_count ? report->walk->hops : NULL;
    struct hop_forecast seen = first ? forecast(report, first) : (struct hop_forecast){0};
    if (seen.state != HOP_CARRIED)
        return texts;
    double share[DATA_VLS] = {0};
    struct sl2vl row = {0};
    struct port *source = first->out;
    share[seen.vl] = seen.share;
    row.vl[report->carried_sl] = seen.vl;
    rate_limits_on_ports(report->config, &(struct port_list){&source, 1, 1},
                         (struct capped_link){share, link_bits_per_second(source->rate),
                                              1U << report->carried_sl, &row},
                         texts);
    return texts;
}

/* What the answer should be read with; to be freed. */
static note_list notes_of(const struct path_report *report)
{
    const struct config *config = report->config;
    note_list notes = {0};
    note_routing(report, &notes);
    if (is_adaptive(report))
        *vec_add(&notes) = label_printf(
            "SL%d is routed adaptively, so this route is one of several that its packets may take",
            report->carried_sl);
    json_t *caps = caps_of(report);
    for (size_t i = 0; i < json_array_size(caps); i++)
        *vec_add(&notes) = label_printf("%s", json_string_value(json_array_get(caps, i)));
    json_decref(caps);
    note_linux_request(report, &notes);
    note_index_0(report, &notes);
    vec_each (finding, &config->findings)
        if (finding->rule == RULE_LINE_ENDS)
            *vec_add(&notes) = label_printf("OpenSM itself drops %s for its line ends; \"check "
                                            "--fix\" mends them",
                                            config_file_name(finding->file));
    if (config->partitions.failed_open)
        *vec_add(&notes) = label_printf("OpenSM drops partitions.conf, so every port is a full "
                                        "member of the default partition");
    if (report->unsaved)
        *vec_add(&notes) =
            label_printf("this is by the files as edited, not as saved%s",
                         report->walk ? "; the hops show the ports' live tables" : "");
    if (!report->walk)
        *vec_add(&notes) = label_printf("from the files alone: no hops, no VL15 check, and no "
                                        "ports known by name");
    return notes;
}

static void print_rules(FILE *out, const struct path_report *report)
{
    const struct path_answer *answer = &report->answer;
    if (!answer->level) {
        fprintf(out, "No rule: %s.\n", why_no_policy(report).text);
        return;
    }
    for (size_t i = 0; i < answer->rules_passed; i++) {
        const struct match_rule *rule = &report->config->policy.rules.at[i];
        fprintf(out, "  no     line %-3u %s: %s\n", rule->block.lines.first,
                policy_rule_text(rule).text, why_passed(report, rule).text);
    }
    const char *level = level_name(report);
    fprintf(out, "  match  line %-3u %s%s%s\n", rule_line(answer), rule_text(answer).text,
            level ? " -> level " : "", text_sanitized(level ? level : "").text);
}

static void print_record(FILE *out, const struct path_report *report)
{
    const struct path_answer *answer = &report->answer;
    const char *bound = report->walk ? "" : "at most ";
    if (answer->refusal) {
        fprintf(out, "No path: %s.\n", path_refusal_text(answer, &report->request).text);
        return;
    }
    const char *source = answer->level || report->request.has_sl ? "" : " from the partition";
    if (report->config->settings.routing != ROUTING_PLAIN && report->carried_sl >= 0)
        source = " from the routing engine";
    fprintf(out, "SL %u%s, pkey 0x%04x (%s)",
            report->carried_sl >= 0 ? (unsigned)report->carried_sl : answer->sl, source,
            answer->pkey, text_sanitized(answer->partition->name).text);
    if (answer->mtu)
        fprintf(out, ", MTU %s%u", bound, mtu_from_code(answer->mtu));
    if (answer->rate)
        fprintf(out, ", rate %s%g Gb/s", bound, rate_code_gbps(answer->rate));
    fprintf(out, ", packet life %u\n", answer->packet_life);
}

static struct label link_text(const struct hop *hop)
{
    return label_printf("%s -> %s", port_name(hop->out).text,
                        hop->out->peer ? port_name(hop->out->peer).text : "nothing");
}

static struct label walk_end_text(const struct walk *walk)
{
    static const char *const endings[] = {
        [WALK_NO_ROUTE] = "has no route to the destination",
        [WALK_LINK_DOWN] = "sends it to a link that is down",
        [WALK_ASTRAY] = "gets it, but is not the destination",
        [WALK_LOOP] = "is on a loop in the forwarding tables",
    };
    return walk->end ? label_printf("%s %s", node_label(walk->stuck).text, endings[walk->end])
                     : (struct label){""};
}

static struct label share_text(const struct path_report *report, const struct hop *hop,
                               struct hop_forecast seen)
{
    bool foreign_vl = seen.state == HOP_DROPPED && seen.vl != VL_DROP;
    struct label classes = hop_classes(report, hop, seen.vl);
    return label_printf("%s%s%s",
                        seen.state == HOP_CARRIED ? label_printf("%5.1f%%", 100 * seen.share).text
                        : foreign_vl              ? "dropped here: the link does not run that VL"
                                                  : hop_states[seen.state].words,
                        *classes.text ? "  " : "", classes.text);
}

/* Of all that the port sends, not of this path alone. */
static struct label load_text(const struct monitor *monitor, const struct hop *hop)
{
    struct traffic traffic = monitor_traffic(monitor, hop->out);
    if (!figure_has_value(traffic.load))
        return label_printf(" %s", figure_kind_name(traffic.load.kind));
    return label_printf(" %3.0f%% %s", 100 * traffic.load.value, traffic_stall_text(&traffic).text);
}

static void print_hops(FILE *out, const struct path_report *report)
{
    static const char share_heading[] = "share (predicted, all VLs busy)";
    const struct walk *walk = report->walk;
    const struct monitor *monitor = report->monitor;
    int width = 0;
    for (unsigned i = 0; i < walk->hop_count; i++) {
        int length = (int)strlen(link_text(&walk->hops[i]).text);
        width = length > width ? length : width;
    }
    if (walk->hop_count)
        fprintf(out, "\nhop  %-*s  VL  %s%s\n", width, "link", share_heading,
                monitor ? " load stalled" : "");
    for (unsigned i = 0; i < walk->hop_count; i++) {
        const struct hop *hop = &walk->hops[i];
        struct hop_forecast seen = forecast(report, hop);
        fprintf(out, "%3u  %-*s  %2s  %-*s%s\n", i + 1, width, link_text(hop).text,
                seen.vl < 0 ? "?" : label_printf("%d", seen.vl).text,
                monitor ? (int)strlen(share_heading) : 0, share_text(report, hop, seen).text,
                monitor ? load_text(monitor, hop).text : "");
    }
    if (walk->end)
        fprintf(out, "     %s\n", walk_end_text(walk).text);
}

void path_print(FILE *out, const struct path_report *report)
{
    const struct path_request *request = &report->request;
    fprintf(out, "%s -> %s\n", port_name(request->source).text,
            port_name(request->destination).text);
    print_rules(out, report);
    print_record(out, report);
    path_print_sa(out, report);
    if (report->walk && (report->carried_sl >= 0 || !report->answer.refusal))
        print_hops(out, report);
    note_list notes = notes_of(report);
    vec_each (note, &notes)
        fprintf(out, "%sNote: %s.\n", note == notes.at ? "\n" : "", note->text);
    vec_free(&notes);
}

static json_t *integer_if(bool known, json_int_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *text_if_any(struct label text)
{
    return *text.text ? json_string(text_sanitized(text.text).text) : json_null();
}

static json_t *passed_json(const struct path_report *report)
{
    json_t *passed = json_array();
    for (size_t i = 0; i < report->answer.rules_passed; i++) {
        const struct match_rule *rule = &report->config->policy.rules.at[i];
        json_array_append_new(passed, json_pack("{si ss ss}", "line", rule->block.lines.first,
                                                "rule", policy_rule_text(rule).text, "why",
                                                why_passed(report, rule).text));
    }
    return passed;
}

static json_t *load_json(const struct path_report *report, const struct hop *hop)
{
    struct traffic traffic = {.load = {NAN}, .stall = {NAN}, .wait = {NAN}};
    if (report->monitor)
        traffic = monitor_traffic(report->monitor, hop->out);
    return json_pack("{so so so}", "load", json_number_or_null(traffic.load.value), "stall",
                     json_number_or_null(traffic.stall.value), "wait_ticks_per_second",
                     json_number_or_null(traffic.wait.value));
}

static json_t *hops_json(const struct path_report *report)
{
    json_t *hops = json_array();
    for (unsigned i = 0; report->walk && i < report->walk->hop_count; i++) {
        const struct hop *hop = &report->walk->hops[i];
        struct hop_forecast seen = forecast(report, hop);
        json_t *object = json_port(hop->out);
        json_object_update_new(object,
                               json_pack("{si so so ss}", "input", hop->input, "vl",
                                         integer_if(seen.vl >= 0, seen.vl), "share",
                                         seen.share < 0 ? json_null() : json_real(seen.share),
                                         "state", hop_states[seen.state].name));
        json_object_set_new(object, "class", text_if_any(hop_classes(report, hop, seen.vl)));
        json_object_update_new(object, load_json(report, hop));
        json_array_append_new(hops, object);
    }
    return hops;
}

static void add_rule(json_t *object, const struct path_report *report)
{
    const struct path_answer *answer = &report->answer;
    const char *level = level_name(report);
    json_object_set_new(object, "policy",
                        json_string(policy_state_name(subnet_policy_state(report->subnet))));
    json_object_set_new(object, "rule", text_if_any(rule_text(answer)));
    json_object_set_new(object, "line",
                        answer->level ? json_integer(rule_line(answer)) : json_null());
    json_object_set_new(object, "level", text_if_any(text_sanitized(level ? level : "")));
    json_object_set_new(object, "passed", passed_json(report));
}

static void add_record(json_t *object, const struct path_report *report)
{
    const struct path_answer *answer = &report->answer;
    bool granted = !answer->refusal;
    json_object_set_new(
        object, "sl",
        integer_if(granted, report->carried_sl >= 0 ? (unsigned)report->carried_sl : answer->sl));
    json_object_set_new(object, "pkey",
                        granted ? json_sprintf("0x%04x", answer->pkey) : json_null());
    json_object_set_new(object, "mtu",
                        integer_if(granted && answer->mtu, mtu_from_code(answer->mtu)));
    json_object_set_new(object, "rate_gbps",
                        granted && answer->rate ? json_real(rate_code_gbps(answer->rate))
                                                : json_null());
    json_object_set_new(object, "packet_life", integer_if(granted, answer->packet_life));
    json_object_set_new(object, "no_path",
                        granted ? json_null()
                                : text_if_any(path_refusal_text(answer, &report->request)));
}

json_t *path_json(const struct path_report *report)
{
    json_t *object = json_pack("{so so}", "source", json_port(report->request.source),
                               "destination", json_port(report->request.destination));
    add_record(object, report);
    add_rule(object, report);
    json_object_set_new(object, "hops", hops_json(report));

    note_list notes = notes_of(report);
    if (report->walk && report->walk->end)
        *vec_add(&notes) = walk_end_text(report->walk);
    json_t *texts = json_array();
    vec_each (note, &notes)
        json_array_append_new(texts, text_if_any(*note));
    json_object_set_new(object, "adaptive", json_boolean(is_adaptive(report)));
    json_object_set_new(object, "sa", path_sa_json(report, texts));
    json_object_set_new(object, "notes", texts);
    vec_free(&notes);
    return object;
}
