/* Finding the classes in the files, and their VLs on a port. */
#include "internal.h"

#include <strings.h>

static void read_use(const char *use, struct traffic_class *class)
{
    const char *value = use ? strstr(use, CLASS_SHARE_WORD) : NULL;
    if (!value)
        return;
    value += strlen(CLASS_SHARE_WORD);
    char *end;
    double percent = strtod(value, &end);
    bool whole = !*end || strchr("% \t,;", *end); /* "3O%" is a slip, not 3% */
    class->wanted = whole && percent > 0 && percent <= 100 ? percent / 100 : 0;
    class->priority = !strncmp(value, "priority", strlen("priority"));
    class->may_share = strstr(value, SHARED_WORD) != NULL;
}

static void add_levels(const struct policy *policy, struct classes *classes)
{
    const struct qos_level *fallback = policy_default_level(policy);
    if (policy->default_level == NOT_GIVEN || fallback->sl == NOT_GIVEN)
        *vec_add(classes) =
            (struct traffic_class){{"default"},
                                   fallback && fallback->sl != NOT_GIVEN ? fallback->sl : 0,
                                   .is_default = true,
                                   .line = fallback ? fallback->block.lines.first : 0};
    vec_each (level, &policy->levels) {
        if (level->sl == NOT_GIVEN || policy_level(policy, level->name) != level)
            continue;
        struct traffic_class *class = vec_add(classes);
        *class = (struct traffic_class){text_sanitized(level->name), level->sl,
                                        .is_default = level == fallback, .level = level,
                                        .line = level->block.lines.first};
        read_use(level->use, class);
    }
}

bool rule_takes_every_service(const struct match_rule *rule)
{
    return rule->ulp == ULP_ANY && rule->service_ids.count == 1 && rule->service_ids.at->low == 1 &&
           rule->service_ids.at->high == UINT64_MAX;
}

const char *ulp_class_name(const struct match_rule *rule)
{
    static const char *const names[ULP_ANY + 1] = {
        [ULP_SDP] = "sdp",     [ULP_RDS] = "rds", [ULP_ISER] = "iser",
        [ULP_IPOIB] = "ipoib", [ULP_SRP] = "srp",
    };
    const struct known_class *known;
    for (size_t i = 0; rule->ulp == ULP_ANY && (known = known_class_at(i)); i++)
        if (rule->service_ids.count && known->services->low &&
            rule->service_ids.at->low == known->services->low)
            return known->name;
    return names[rule->ulp];
}

/* Rules of qos-ulps and partitions name no level, so they belong to a class by their SL. */
static void add_by_sl(struct classes *classes, const char *name, unsigned sl, unsigned line)
{
    vec_each (class, classes)
        if (class->sl == sl && (!name || class_is_planned(class) ||
                                !strncasecmp(class->name.text, name, strlen(name))))
            return;
    struct label text = name ? text_sanitized(name) : label_printf("sl%u", sl);
    if (classes_find(classes, text.text))
        text = label_printf("%s-sl%u", text.text, sl);
    *vec_add(classes) = (struct traffic_class){text, sl, .line = line};
}

static int compare_classes(const void *left, const void *right)
{
    const struct traffic_class *a = left, *b = right;
    if (a->sl != b->sl)
        return (int)a->sl - (int)b->sl;
    return a->is_default != b->is_default ? b->is_default - a->is_default
                                          : strcmp(a->name.text, b->name.text);
}

void classes_list(const struct config *config, struct classes *classes)
{
    *classes = (struct classes){.routing = config->settings.routing};
    add_levels(&config->policy, classes);
    uint16_t taken = 0;
    vec_each (rule, &config->policy.rules)
        if (rule->ulp && ulp_class_name(rule))
            add_by_sl(classes, ulp_class_name(rule), rule->own_level.sl, rule->block.lines.first);
    vec_each (class, classes)
        taken |= 1U << class->sl;
    vec_each (entry, &config->partitions.entries) {
        unsigned sl = entry->flags.sl;
        if (sl && sl < SL_COUNT && !(taken >> sl & 1)) {
            add_by_sl(classes, *entry->name ? entry->name : NULL, sl, 0);
            taken |= 1U << sl;
        }
    }
    vec_each (rule, &config->policy.rules) {
        if (rule->ulp && !(taken >> rule->own_level.sl & 1)) {
            add_by_sl(classes, NULL, rule->own_level.sl, rule->block.lines.first);
            taken |= 1U << rule->own_level.sl;
        }
    }
    qsort(classes->at, classes->count, sizeof *classes->at, compare_classes);
}

const struct traffic_class *classes_find(const struct classes *classes, const char *name)
{
    vec_each (class, classes)
        if (!strcasecmp(class->name.text, name))
            return class;
    return NULL;
}

bool class_is_planned(const struct traffic_class *class)
{
    return class->priority || class->wanted > 0;
}

struct label class_wanted_text(const struct traffic_class *class)
{
    if (class->wanted > 0)
        return label_printf("%g%%", 100 * class->wanted);
    return label_printf("%s", class->priority ? "priority" : "");
}

uint16_t class_sls(const struct classes *classes, const struct traffic_class *class)
{
    if (classes->routing == ROUTING_TORUS)
        return 0xffU << (class->sl & TORUS_LEVEL_SL);
    return classes->routing == ROUTING_PLAIN ? 1U << class->sl : 0;
}

uint16_t class_vls(const struct classes *classes, const struct traffic_class *class,
                   const struct port *port, enum stage stage)
{
    uint16_t sls = class_sls(classes, class), vls = 0;
    const struct sl2vl *last = NULL;
    for (unsigned input = 0; input < port_input_count(port); input++) {
        const struct sl2vl *row = port_row(port, stage, input);
        for (unsigned sl = 0; row && row != last && sl < SL_COUNT; sl++)
            if (sls >> sl & 1 && row->vl[sl] != VL_DROP)
                vls |= 1U << row->vl[sl];
        last = row;
    }
    return vls;
}

int class_vl(const struct classes *classes, const struct traffic_class *class,
             const struct port *port, enum stage stage)
{
    unsigned vls = class_vls(classes, class, port, stage);
    return __builtin_popcount(vls) == 1 ? __builtin_ctz(vls) : NOT_GIVEN;
}

static void add_name(struct label *names, const struct traffic_class *class)
{
    *names = label_printf("%s%s%s", names->text, *names->text ? "+" : "", class->name.text);
    text_sanitize(names->text);
}

struct label classes_on_vl(const struct classes *classes, const struct port *port, enum stage stage,
                           unsigned vl)
{
    struct label names = {""};
    vec_each (class, classes)
        if (classes->count > 1 && class_vls(classes, class, port, stage) >> vl & 1)
            add_name(&names, class);
    return names;
}

struct label classes_on_sl(const struct classes *classes, unsigned sl)
{
    struct label names = {""};
    vec_each (class, classes)
        if (classes->count > 1 && class_sls(classes, class) >> sl & 1)
            add_name(&names, class);
    return names;
}
