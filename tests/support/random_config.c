#include "support/random_config.h"

#include <inttypes.h>

bool random_chance(struct rng *rng, unsigned percent)
{
    return rng_below(rng, 100) < percent;
}

uint64_t random_guid(struct random_config *config)
{
    const uint64_t absent = 0xdead0000;
    if (random_chance(&config->rng, 8))
        return absent + rng_below(&config->rng, 16);
    return config->ports[rng_below(&config->rng, config->port_count)].guid;
}

uint64_t random_service_id(struct rng *rng)
{
    static const uint64_t services[] = {
        0x555,     0x556,     0x10016,
        0x17530,   0x10603db, 0x1060cbc,
        0x10648ca, 0x1060384, 0x1122334455667788,
    };
    return RANDOM_OF(rng, services);
}

static void print_table(struct rng *rng, enum table_kind kind, FILE *out)
{
    const char *comma = random_chance(rng, 20) ? ", " : ",";
    if (kind == TABLE_LIMIT) {
        fprintf(out, "%u", random_chance(rng, 20) ? LIMIT_UNBOUNDED : rng_below(rng, 32));
    } else if (kind == TABLE_SL2VL) {
        unsigned count = random_chance(rng, 15) ? 1 + rng_below(rng, SL_COUNT) : SL_COUNT;
        for (unsigned sl = 0; sl < count; sl++)
            fprintf(out, "%s%u", sl ? comma : "",
                    sl && random_chance(rng, 6) ? VL_DROP : rng_below(rng, DATA_VLS));
    } else {
        for (unsigned i = 0, count = 1 + rng_below(rng, 12); i < count; i++) {
            fprintf(out, "%s%u:", i ? comma : "",
                    rng_below(rng, random_chance(rng, 70) ? 8 : DATA_VLS));
            fprintf(out, random_chance(rng, 10) ? "%#x" : "%u", rng_below(rng, WEIGHT_MAX + 1));
        }
    }
}

static void random_settings(struct rng *rng, FILE *out)
{
    fputs("# Made from a seed.\nqos TRUE\n", out);
    if (random_chance(rng, 30))
        fprintf(out, "max_op_vls %u\n", 2 + rng_below(rng, 4));
    if (random_chance(rng, 15))
        fprintf(out, "subnet_timeout %u\n", 14 + rng_below(rng, 6));
    if (random_chance(rng, 15))
        fputs("allow_both_pkeys TRUE\n", out);
    for (enum port_type type = 0; type <= PORT_ANY; type++) {
        /* These files are judged by upstream OpenSM. */
        for (enum table_kind kind = 0; kind < TABLE_KINDS && type != PORT_SW2SW; kind++) {
            for (unsigned percent = type == PORT_ANY ? 70 : 30; random_chance(rng, percent);
                 percent = 10) {
                fprintf(out, "%s%c", settings_key_name(type, kind).text,
                        random_chance(rng, 15) ? '\t' : ' ');
                if (random_chance(rng, 8))
                    fputs(kind == TABLE_LIMIT ? "-1" : "(null)", out);
                else
                    print_table(rng, kind, out);
                fputs(random_chance(rng, 15) ? "  # a remark\n" : "\n", out);
            }
        }
    }
}

static void print_members(struct random_config *config, FILE *out)
{
    static const char *const words[] = {"ALL", "ALL", "ALL_CAS", "ALL_SWITCHES", "SELF", "NONE"};
    static const char *const kinds[] = {"", "", "=full", "=full", "=limited", "=both"};
    struct rng *rng = &config->rng;
    for (unsigned i = 0, count = 1 + rng_below(rng, 5); i < count; i++) {
        fputs(!i ? " " : random_chance(rng, 25) ? ",\n    " : ", ", out);
        if (random_chance(rng, i ? 20 : 60))
            fputs(RANDOM_OF(rng, words), out);
        else
            fprintf(out, "0x%" PRIx64, random_guid(config));
        fputs(RANDOM_OF(rng, kinds), out);
    }
}

static void print_partition(struct random_config *config, struct random_partition *partition,
                            FILE *out)
{
    struct rng *rng = &config->rng;
    if (partition->pkey == PKEY_DEFAULT)
        fputs("Default", out);
    else
        fprintf(out, "part%x", partition->pkey);
    fprintf(out, "=0x%04x", partition->pkey | (random_chance(rng, 25) ? PKEY_FULL : 0));
    if (random_chance(rng, 60))
        fputs(", ipoib", out);
    if (random_chance(rng, 50))
        fprintf(out, ", sl=%u", rng_below(rng, SL_COUNT));
    if (random_chance(rng, 20))
        fprintf(out, ", mtu=%u", 3 + rng_below(rng, 2));
    if (random_chance(rng, 50))
        fputs(", defmember=full", out);
    fputs(" :", out);
    print_members(config, out);
    partition->two_full = random_chance(rng, 50);
    for (size_t i = 0; partition->two_full && i < 2; i++)
        fprintf(out, ", 0x%" PRIx64 "=full", config->ports[i].guid);
    fputs(random_chance(rng, 20) ? " ; # a remark\n" : ";\n", out);
}

/* Few enough for the eight keys that a simulated switch holds, even when it has both of each. */
static void random_partitions(struct random_config *config, FILE *out)
{
    static const unsigned pkeys[] = {0x1, 0x2, 0x42, 0x100, 0x1203, 0x7ffe};
    struct rng *rng = &config->rng;
    config->partitions[0] = (struct random_partition){PKEY_DEFAULT};
    config->partition_count = 1;
    for (size_t i = 0; i < COUNT_OF(pkeys) && config->partition_count < 4; i++)
        if (random_chance(rng, 40))
            config->partitions[config->partition_count++] = (struct random_partition){pkeys[i]};

    config->partitions[0].two_full = random_chance(rng, 70);
    if (config->partitions[0].two_full)
        fputs("Default=0x7fff, ipoib : ALL=full;\n", out);
    else
        print_partition(config, config->partitions, out);
    for (size_t i = config->partition_count; --i;)
        print_partition(config, &config->partitions[i], out);
    if (random_chance(rng, 25))
        print_partition(config, &config->partitions[rng_below(rng, config->partition_count)], out);
}

void random_config_make(struct random_config *config)
{
    static const enum config_file order[] = {CONFIG_OPENSM, CONFIG_PARTITIONS, CONFIG_POLICY};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        size_t length;
        FILE *out = open_memstream(&config->texts[order[i]], &length);
        if (order[i] == CONFIG_OPENSM)
            random_settings(&config->rng, out);
        else if (order[i] == CONFIG_PARTITIONS)
            random_partitions(config, out);
        else
            random_policy(config, out);
        fclose(out);
    }
}

struct random_query random_config_query(struct random_config *config)
{
    struct rng *rng = &config->rng;
    struct random_query query = {.pkey = -1, .qos_class = -1, .sl = -1};
    query.source = rng_below(rng, config->port_count);
    query.destination = rng_below(rng, config->port_count);
    if (random_chance(rng, 55)) {
        query.pkey = (int)config->partitions[rng_below(rng, config->partition_count)].pkey;
        query.pkey |= random_chance(rng, 80) ? PKEY_FULL : 0;
    }
    if (random_chance(rng, 40))
        query.qos_class = 1 + (int)rng_below(rng, 8);
    if (random_chance(rng, 5))
        query.sl = 1 + (int)rng_below(rng, 3);
    if (random_chance(rng, 50))
        query.service_id = random_service_id(rng);
    return query;
}

void random_config_free(struct random_config *config)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        free(config->texts[file]);
}
