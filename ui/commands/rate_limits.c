#include "ui/commands/rate_limits.h"

#include "qos/config/side_files.h"

enum {
    MOST_TOLD = 8
};

static struct label cap_text(const struct enhanced_rule *rule, unsigned sl, const char *where)
{
    return label_printf("the enhanced QoS policy (line %u) caps SL%u at %s on %s", rule->line, sl,
                        text_rate(rule->mbps[sl] * 1e6).text, where);
}

static void tell(json_t *texts, size_t *told, json_t *text)
{
    if (++*told <= MOST_TOLD)
        json_array_append(texts, text);
    else if (*told == MOST_TOLD + 1)
        json_array_append_new(texts, json_string("the enhanced QoS policy has more such caps"));
    json_decref(text);
}

/* Says nothing of a cap that the VL's share stays under. */
static void tell_cap(json_t *texts, size_t *told, const struct enhanced_rule *rule, unsigned sl,
                     const char *where, unsigned vl, double share, double link_rate)
{
    struct label cap = cap_text(rule, sl, where);
    if (link_rate <= 0)
        tell(texts, told,
             json_sprintf("%s, which overrules VL%u's %.1f%% on links faster than %s", cap.text, vl,
                          100 * share, text_rate(rule->mbps[sl] * 1e6 / share).text));
    else if (rule->mbps[sl] * 1e6 < share * link_rate)
        tell(texts, told,
             json_sprintf("%s, which overrules the %s (%.1f%%) predicted for VL%u", cap.text,
                          text_rate(share * link_rate).text, 100 * share, vl));
}

static void tell_rule(json_t *texts, size_t *told, const struct enhanced_rule *rule,
                      const char *where, const struct capped_link *link)
{
    for (unsigned sl = 0; sl < SL_COUNT; sl++) {
        unsigned vl = link->row->vl[sl];
        if (link->sls >> sl & 1 && rule->mbps[sl] && vl < DATA_VLS && link->share[vl] > 0)
            tell_cap(texts, told, rule, sl, where, vl, link->share[vl], link->bits_per_second);
    }
}

void rate_limits_on_ports(const struct config *config, const struct port_list *ports,
                          struct capped_link link, json_t *texts)
{
    const struct enhanced_policy *policy = config_rate_limits(config);
    struct map seen = {0};
    size_t told = 0;
    for (size_t i = 0; policy && i < ports->count; i++) {
        struct port *port = ports->at[i];
        const struct enhanced_rule *rule = enhanced_rule_of(policy, port);
        struct capped_link own = link;
        own.row = link.row ? link.row : port_common_row(port, STAGE_DRAFT);
        if (!rule || !own.row)
            continue;
        if (link.bits_per_second <= 0)
            own.bits_per_second = link_bits_per_second(port->rate);
        uint64_t kind = (uint64_t)rule->line << 32 | (uint32_t)(own.bits_per_second / 1e6);
        if (map_get(&seen, kind))
            continue;
        map_put(&seen, kind, port);
        bool alone = ports->count == 1 || rule->target == ENHANCED_GUID;
        tell_rule(texts, &told, rule,
                  alone ? port_name(port).text : enhanced_target_text(rule).text, &own);
    }
    map_clear(&seen, NULL);
    /* Who is in a group is not known, so any adapter may be. */
    for (size_t i = 0; policy && i < ports->count; i++) {
        link.row = link.row ? link.row : port_common_row(ports->at[i], STAGE_DRAFT);
        if (ports->at[i]->node->type != NODE_CA || !link.row)
            continue;
        vec_each (rule, &policy->rules)
            if (rule->target == ENHANCED_GROUP)
                tell_rule(texts, &told, rule, enhanced_target_text(rule).text, &link);
        break;
    }
}

void rate_limits_on_adapters(const struct config *config, struct capped_link link, json_t *texts)
{
    const struct enhanced_policy *policy = config_rate_limits(config);
    size_t told = 0;
    for (size_t i = 0; policy && i < policy->rules.count; i++)
        tell_rule(texts, &told, &policy->rules.at[i],
                  enhanced_target_text(&policy->rules.at[i]).text, &link);
}

void rate_limits_on_class(const struct session *session, const struct traffic_class *class,
                          const struct class_share *least, json_t *texts)
{
    if (!least->vls || !config_rate_limits(session->config))
        return;
    double share[DATA_VLS] = {0};
    struct sl2vl row = {0};
    row.vl[class->sl] = __builtin_ctz(least->vls);
    share[row.vl[class->sl]] = least->share;
    struct capped_link link = {share, 0, 1U << class->sl, &row};
    if (!session->fabric) {
        rate_limits_on_adapters(session->config, link, texts);
        return;
    }
    struct port_list ports = {0};
    fabric_each_port (port, session->fabric)
        if (port_carries_traffic(port))
            *vec_add(&ports) = port;
    rate_limits_on_ports(session->config, &ports, link, texts);
    vec_free(&ports);
}

char *rate_limits_first(json_t *texts, const char *command)
{
    const char *first = json_string_value(json_array_get(texts, 0));
    struct label more = label_printf("; :%s lists more", command);
    char *text =
        first ? xasprintf("T%s%s.", first + 1, json_array_size(texts) > 1 ? more.text : "") : NULL;
    json_decref(texts);
    return text;
}
