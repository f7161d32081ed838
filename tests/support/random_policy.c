#include "support/random_config.h"

#include <inttypes.h>

enum {
    GROUPS = 4,
    LEVELS = 4
};

static const struct random_partition *some_partition(struct random_config *config)
{
    return &config->partitions[rng_below(&config->rng, config->partition_count)];
}

static void print_guids(struct random_config *config, FILE *out)
{
    for (unsigned i = 0, count = 1 + rng_below(&config->rng, 3); i < count; i++) {
        uint64_t guid = random_guid(config);
        fprintf(out, "%s0x%" PRIx64, i ? ", " : "", guid);
        if (random_chance(&config->rng, 25))
            fprintf(out, "-0x%" PRIx64, guid + rng_below(&config->rng, 40));
    }
}

static void print_pkeys(struct random_config *config, FILE *out)
{
    for (unsigned i = 0, count = 1 + rng_below(&config->rng, 2); i < count; i++) {
        unsigned pkey = some_partition(config)->pkey;
        fprintf(out, "%s0x%x", i ? "," : "",
                pkey | (random_chance(&config->rng, 30) ? PKEY_FULL : 0));
    }
}

static void print_services(struct random_config *config, FILE *out)
{
    uint64_t service = random_service_id(&config->rng);
    fprintf(out, "0x%" PRIx64, service);
    if (random_chance(&config->rng, 40))
        fprintf(out, "-%" PRIu64, service + rng_below(&config->rng, 0x2000));
    if (random_chance(&config->rng, 40))
        fprintf(out, ", 0x%" PRIx64, random_service_id(&config->rng));
}

static void print_groups(struct random_config *config, FILE *out)
{
    for (unsigned i = 0, count = 1 + rng_below(&config->rng, 2); i < count; i++) {
        fputs(i ? ", " : "", out);
        fputs(random_chance(&config->rng, 20) ? "TEAM" : "team", out);
        fprintf(out, "%u", rng_below(&config->rng, GROUPS));
    }
}

static void maybe_field(struct random_config *config, unsigned percent, const char *key,
                        void (*print_value)(struct random_config *, FILE *), FILE *out)
{
    if (!random_chance(&config->rng, percent))
        return;
    fprintf(out, "        %s: ", key);
    print_value(config, out);
    fputc('\n', out);
}

static void print_group(struct random_config *config, unsigned number, FILE *out)
{
    static const char *const types[] = {"CA", "switch", "SELF", "ROUTER, SELF", "All"};
    struct rng *rng = &config->rng;
    fprintf(out, "    port-group\n        name: team%u\n", number);
    if (random_chance(rng, 30))
        fputs("        use: racks 1-4, by port-guid: or name # a remark\n", out);
    maybe_field(config, 70, "port-guid", print_guids, out);
    maybe_field(config, 15, "pkey", print_pkeys, out);
    const char *name = config->ports[rng_below(rng, config->port_count)].name;
    if (name && random_chance(rng, 35))
        fprintf(out, "        port-name: \"%s\"\n", name);
    if (random_chance(rng, 15))
        fprintf(out, "        partition: part%x\n", some_partition(config)->pkey);
    if (random_chance(rng, 20))
        fprintf(out, "        node-type: %s\n", RANDOM_OF(rng, types));
    fputs("    end-port-group\n", out);
}

static void print_level(struct random_config *config, const char *name, FILE *out)
{
    struct rng *rng = &config->rng;
    fprintf(out, "    qos-level\n        name: %s\n        sl: %u\n", name,
            rng_below(rng, SL_COUNT));
    if (random_chance(rng, 35))
        fprintf(out, "        mtu-limit: %u\n", 1 + rng_below(rng, 5));
    if (random_chance(rng, 35))
        fprintf(out, "        rate-limit: %u\n", 2 + rng_below(rng, 15));
    if (random_chance(rng, 25))
        fprintf(out, "        packet-life: %u\n", rng_below(rng, 24));
    maybe_field(config, 15, "pkey", print_pkeys, out);
    fputs("    end-qos-level\n", out);
}

static void print_rule(struct random_config *config, FILE *out)
{
    struct rng *rng = &config->rng;
    fputs("    qos-match-rule\n", out);
    maybe_field(config, 55, "source", print_groups, out);
    maybe_field(config, 55, "destination", print_groups, out);
    maybe_field(config, 30, "service-id", print_services, out);
    maybe_field(config, 30, "pkey", print_pkeys, out);
    if (random_chance(rng, 35)) {
        unsigned low = rng_below(rng, 8);
        fprintf(out, "        qos-class: %u-%u\n", low, low + rng_below(rng, 5));
    }
    fprintf(out, "        qos-level-name: Lane%u\n    end-qos-match-rule\n",
            rng_below(rng, LEVELS));
}

static void print_selector(struct random_config *config, FILE *out)
{
    static const char *const fixed[] = {"sdp",  "SDP, port-num 22,30000", "rds",
                                        "iser", "rds, port-num 900-1000", "iser, port-num 900"};
    static const struct {
        const char *text;
        void (*print)(struct random_config *, FILE *);
    } open[] = {
        {"srp, target-port-guid ", print_guids},        {"any, target-port-guid ", print_guids},
        {"any, source-port-guid ", print_guids},        {"any,service-id ", print_services},
        {"any, source-target-port-guid ", print_guids}, {"any, pkey ", print_pkeys},
    };
    const struct random_partition *partition = some_partition(config);
    unsigned form = rng_below(&config->rng, COUNT_OF(open) + 4);
    if (form < COUNT_OF(open)) {
        fputs(open[form].text, out);
        open[form].print(config, out);
    } else if (form % 2 || !partition->two_full) {
        fputs(RANDOM_OF(&config->rng, fixed), out);
    } else if (partition->pkey == PKEY_DEFAULT) {
        fputs("ipoib", out);
    } else {
        fprintf(out, "ipoib, pkey 0x%04x", partition->pkey);
    }
}

static void print_ulps(struct random_config *config, bool needs_default, FILE *out)
{
    struct rng *rng = &config->rng;
    fputs("qos-ulps\n", out);
    if (needs_default || random_chance(rng, 30))
        fprintf(out, "    default : %u\n", rng_below(rng, SL_COUNT));
    for (unsigned count = 1 + rng_below(rng, 5); count--;) {
        fputs("    ", out);
        print_selector(config, out);
        fprintf(out, " : %u\n", rng_below(rng, SL_COUNT));
    }
    fputs("end-qos-ulps\n\n", out);
}

void random_policy(struct random_config *config, FILE *out)
{
    struct rng *rng = &config->rng;
    bool default_level = random_chance(rng, 50), ulps_first = random_chance(rng, 50);
    if (ulps_first)
        print_ulps(config, !default_level, out);

    fputs("port-groups\n", out);
    for (unsigned i = 0; i < GROUPS; i++)
        print_group(config, i, out);
    fputs("end-port-groups\n\nqos-levels\n", out);
    for (unsigned i = 0; i < LEVELS; i++)
        print_level(config, label_printf("lane%u", i).text, out);
    if (default_level)
        print_level(config, "DEFAULT", out);
    fputs("end-qos-levels\n\nqos-match-rules\n", out);
    for (unsigned count = rng_below(rng, 5); count--;)
        print_rule(config, out);
    fputs("end-qos-match-rules\n\n", out);

    if (!ulps_first)
        print_ulps(config, !default_level, out);
}
