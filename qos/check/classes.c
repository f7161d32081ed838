/* Whether each traffic class gets the share that its level asks for. */
#include "checker.h"

#include <math.h>

#define EPSILON 1e-9

enum {
    LEAST_ASSUMED_MTU = 1024
};

static uint16_t vls_of(const struct classes *classes, const struct traffic_class *class,
                       const struct profile *profile)
{
    uint16_t vls = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        vls |= ((profile->sls_on_vl[vl] & class_sls(classes, class)) != 0) << vl;
    return vls;
}

/* With every VL busy, but for those that have only priority classes: shares are of what they
 * leave. The second is with those busy too. */
static void predict(const struct checker *checker, const struct profile *profile,
                    struct prediction predictions[2])
{
    uint16_t busy = profile_mapped_vls(profile) & profile_running_vls(profile), first = 0;
    uint16_t others = 0;
    vec_each (class, &checker->classes) {
        uint16_t vls = vls_of(&checker->classes, class, profile);
        first |= class->priority ? vls : 0;
        others |= class->wanted > 0 || class->is_default ? vls : 0;
    }
    for (int i = 0; i < 2; i++)
        predictions[i] =
            !profile->has_arbitration
                ? (struct prediction){.share = {1}}
                : arbiter_predict(&profile->arbitration, i ? busy : busy & ~(first & ~others),
                                  profile->mtu, checker->low_turn);
}

/* A torus spreads a class over several VLs. Elsewhere it may be on any one of them. */
static double share_of(const struct classes *classes, const struct traffic_class *class,
                       const struct profile *profile, const struct prediction predictions[2])
{
    uint16_t vls = vls_of(classes, class, profile);
    double sum = 0, least = 1;
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        if (vls >> vl & 1) {
            sum += predictions[class->priority].share[vl];
            least = fmin(least, predictions[class->priority].share[vl]);
        }
    }
    if (profile->torus)
        return sum;
    return profile->sls_on_vl[VL_DROP] & class_sls(classes, class) ? 0 : least;
}

static bool can_be_judged(const struct checker *checker, const struct profile *profile)
{
    return !profile->is_port0 && checker->classes.routing != ROUTING_LAYERED &&
           profile_sls_on(profile, ALL_SLS) && (profile->has_arbitration || profile->vls == 1);
}

/* False, with the reason and the table that is at fault, if it does not get what it asks for. */
static bool is_served(const struct classes *classes, const struct traffic_class *class,
                      const struct profile *profile, const struct prediction predictions[2],
                      enum table_kind *kind, struct error *why)
{
    uint16_t vls = vls_of(classes, class, profile);
    double owed = 0, share = share_of(classes, class, profile, predictions);
    *kind = TABLE_SL2VL;
    vec_each (other, classes) {
        if (!(vls_of(classes, other, profile) & vls))
            continue;
        owed += other->wanted;
        bool rival = other != class &&
                     (other->sl != class->sl || class_is_planned(other) || other->is_default);
        if (rival && !class->may_share && !class->is_default)
            return fail(why, "it shares %s with %s", vls_text(vls).text, other->name.text);
    }
    *kind = class->priority ? TABLE_HIGH : TABLE_LOW;
    if (class->priority)
        return (vls && !(vls & ~vlarb_weighted_vls(&profile->arbitration.high))) ||
               class->may_share || fail(why, "it has no weight in the high table");
    return share >= owed - EPSILON || fail(why, "%s gets %.1f%% of a full link at MTU %u",
                                           owed > class->wanted ? "the VL that it shares" : "it",
                                           floor(1000 * share + EPSILON) / 10, profile->mtu);
}

static size_t judge(const struct checker *checker, const struct profile *profile,
                    struct findings *findings)
{
    struct prediction predictions[2];
    struct table_check check = {checker, profile, findings};
    size_t failed = 0;
    predict(checker, profile, predictions);
    vec_each (class, &checker->classes) {
        enum table_kind kind;
        struct error why;
        if (!class_is_planned(class) ||
            is_served(&checker->classes, class, profile, predictions, &kind, &why))
            continue;
        failed++;
        if (findings)
            table_report(&check, RULE_CLASS_SHARE, kind, "Class %s wants %s%s, but %s.",
                         class->name.text, class->priority ? "" : "at least ",
                         class_wanted_text(class).text, why.text);
    }
    return failed;
}

/* With no fabric the MTU is unknown, so the tables get the benefit of the doubt. */
static struct profile with_likely_mtu(const struct checker *checker, const struct profile *profile)
{
    struct profile likely = *profile;
    for (; !checker->fabric && likely.mtu >= LEAST_ASSUMED_MTU; likely.mtu /= 2)
        if (!judge(checker, &likely, NULL))
            return likely;
    return *profile;
}

static bool has_plan(const struct classes *classes)
{
    vec_each (class, classes)
        if (class_is_planned(class))
            return true;
    return false;
}

void check_class_tables(const struct table_check *check)
{
    if (!has_plan(&check->checker->classes) || !can_be_judged(check->checker, check->profile))
        return;
    struct profile profile = with_likely_mtu(check->checker, check->profile);
    judge(check->checker, &profile, check->findings);
}

void check_classes(struct file_check *report)
{
    const struct config *config = report->config;
    vec_each (class, &report->checker->classes) {
        struct error why = {""};
        if (!class_is_planned(class)) {
            if (class->level && class->level->use && strcasestr(class->level->use, "min-share"))
                check_report(report, RULE_CLASS_UNREACHED, CONFIG_POLICY, class->line,
                             "Class %s has a " CLASS_SHARE_WORD
                             " that is neither a percentage up to 100 nor priority; write it as "
                             "in " CLASS_SHARE_WORD "30%%.",
                             class->name.text);
            continue;
        }
        if (!config->settings.qos && config->documents[CONFIG_OPENSM].text)
            error_set(&why, "QoS is off");
        else if (config->settings.routing == ROUTING_LAYERED)
            error_set(&why, "the routing engine picks each path's SL");
        if (*why.text || !class_is_reached(config, class, &why))
            check_report(report, RULE_CLASS_UNREACHED, CONFIG_POLICY, class->line,
                         "Class %s wants %s, but %s.", class->name.text,
                         class_wanted_text(class).text, why.text);
    }
}

bool check_is_about_classes(const struct finding *finding)
{
    return finding->rule == RULE_CLASS_SHARE || finding->rule == RULE_CLASS_UNREACHED;
}

/* ---- Over the whole fabric ---- */

typedef void profile_visitor(const struct checker *checker, const struct profile *profile,
                             const struct port *port, void *context);

struct port_kind {
    uintptr_t parts[8];
};

static struct port_kind kind_of(const struct checker *checker, const struct port *port)
{
    const struct port_tables *live = &port->live, *draft = &port->draft;
    const struct sl2vl *row = port_common_row(port, STAGE_DRAFT);
    bool unique = !row && checker->classes.routing == ROUTING_PLAIN && live->rows;
    return (struct port_kind){{(uintptr_t)(draft->low ? draft->low : live->low),
                               (uintptr_t)(draft->high ? draft->high : live->high),
                               draft->limit != LIMIT_UNKNOWN ? draft->limit : live->limit,
                               (uintptr_t)row, (uintptr_t)port->mtu << 8 | port->vls,
                               (uintptr_t)port->low_cap << 8 | port->high_cap,
                               port_type_of(port) << 2 | port_joins_switches(port) << 1 |
                                   port_has_table(port, TABLE_SL2VL),
                               unique ? port->index + 1 : 0}};
}

/* For when there is no fabric. */
static void each_type(const struct checker *checker, profile_visitor *visit, void *context)
{
    struct profile profile;
    for (enum port_type type = 0; type < PORT_TYPES; type++) {
        struct type_tables written = settings_tables(&checker->config->settings, type);
        profile_of_type(checker, type, &written, &profile);
        profile = with_likely_mtu(checker, &profile);
        if (type != PORT_RTR && can_be_judged(checker, &profile))
            visit(checker, &profile, NULL, context);
    }
}

/* Each kind of port once, by its draft. */
static void each_draft(const struct checker *checker, size_t first, size_t count,
                       profile_visitor *visit, void *context)
{
    struct profile profile;
    struct map seen = {0};
    struct port_kind previous = {0};
    for (const struct port *port = fabric_next_port(checker->fabric, first);
         port && port->index - first < count;
         port = fabric_next_port(checker->fabric, port->index + 1)) {
        if (!port->number || !port_carries_traffic(port))
            continue;
        /* Most are like their neighbour, and the Policy view cannot wait for a hash of each. */
        struct port_kind kind = kind_of(checker, port);
        if (!memcmp(&kind, &previous, sizeof kind))
            continue;
        previous = kind;
        if (map_get(&seen, hash_bytes(&kind, sizeof kind)))
            continue;
        map_put(&seen, hash_bytes(&kind, sizeof kind), &seen);
        profile_of_port(checker, port, STAGE_DRAFT, &profile);
        if (can_be_judged(checker, &profile))
            visit(checker, &profile, port, context);
    }
    map_clear(&seen, NULL);
}

static void note_least(const struct checker *checker, const struct profile *profile,
                       const struct port *port, void *context)
{
    const struct classes *classes = &checker->classes;
    struct class_share *least = context;
    struct prediction predictions[2];
    predict(checker, profile, predictions);
    vec_each (class, classes) {
        double share = share_of(classes, class, profile, predictions);
        bool met = least->met && (!class_is_planned(class) ||
                                  is_served(classes, class, profile, predictions,
                                            &(enum table_kind){0}, &(struct error){""}));
        if (!(least->share <= share))
            *least = (struct class_share){share, vls_of(classes, class, profile), port};
        least++->met = met;
    }
}

struct class_share *class_shares_new(size_t count)
{
    struct class_share *shares = xcalloc(count, sizeof *shares);
    for (size_t i = 0; i < count; i++)
        shares[i] = (struct class_share){NAN, .met = true};
    return shares;
}

void class_shares_add(struct class_share *shares, const struct checker *checker, size_t first,
                      size_t count)
{
    if (checker->fabric)
        each_draft(checker, first, count, note_least, shares);
    else
        each_type(checker, note_least, shares);
}

struct class_share *check_class_shares(const struct config *config, const struct fabric *fabric,
                                       enum low_turn low_turn)
{
    struct checker *checker = checker_new(config, fabric, low_turn);
    struct class_share *shares = class_shares_new(checker->classes.count);
    class_shares_add(shares, checker, 0, SIZE_MAX);
    checker_free(checker);
    return shares;
}

static void note_findings(const struct checker *checker, const struct profile *profile,
                          const struct port *port, void *findings)
{
    (void)port;
    judge(checker, profile, findings);
}

static void judge_by_files(const struct checker *checker, const struct port *port,
                           struct findings *findings)
{
    struct file_tables tables;
    struct profile profile;
    subnet_port_tables(checker->subnet, port, &tables);
    profile_of_files(checker, port, &tables, &profile);
    if (can_be_judged(checker, &profile))
        judge(checker, &profile, findings);
}

bool check_classes_pass(const struct config *config, const struct fabric *fabric,
                        const struct port_list *ports, enum low_turn low_turn, struct error *error)
{
    struct checker *checker = checker_new(config, fabric, low_turn);
    struct findings findings = {0};
    check_classes(&(struct file_check){checker, config, &findings});
    if (!fabric)
        each_type(checker, note_findings, &findings);
    vec_each (port, ports)
        if ((*port)->number)
            judge_by_files(checker, *port, &findings);
    const struct finding *first = findings.count ? findings.at : NULL;
    if (first)
        error_set(error, "%s%s", first->message,
                  first->rule == RULE_CLASS_SHARE && first->file == CONFIG_POLICY
                      ? " A scope of qos-setup gives that table: \"policy delete scope\" drops it."
                      : "");
    findings_free(&findings);
    checker_free(checker);
    return !first;
}

struct label class_share_text(const struct traffic_class *class, const struct class_share *least)
{
    if (isnan(least->share))
        return label_printf("unknown");
    if (class->priority)
        return label_printf("up to %.0f%%", 100 * least->share);
    return label_printf("%.1f%%", floor(1000 * least->share + EPSILON) / 10);
}
