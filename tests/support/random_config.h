/* Seeded random files that OpenSM accepts, and path requests that exercise them. */
#pragma once

#include "qos/base/rng.h"
#include "qos/config.h"

#include <stdio.h>

/* An end port that the files may name. */
struct random_port {
    uint64_t guid;
    const char *name; /* "gpu01/P1", or NULL */
};

struct random_config {
    struct rng rng;
    const struct random_port *ports;
    size_t port_count; /* at least 2, the first two of them adapters */

    char *texts[CONFIG_FILES];
    struct random_partition {
        unsigned pkey;
        bool two_full;
    } partitions[5]; /* the default one first */
    size_t partition_count;
};

struct random_query {
    size_t source, destination; /* among the ports */
    int pkey, qos_class, sl;    /* -1 where the request has none */
    uint64_t service_id;        /* 0 for none */
};

/* `config` needs its first three members set. opensm.conf always has qos TRUE. */
void random_config_make(struct random_config *config);
struct random_query random_config_query(struct random_config *config);
void random_config_free(struct random_config *config);

/* The parts, for random_config_make(). */
void random_policy(struct random_config *config, FILE *out);
bool random_chance(struct rng *rng, unsigned percent);
uint64_t random_guid(struct random_config *config);
uint64_t random_service_id(struct rng *rng);

#define RANDOM_OF(rng, array) (array)[rng_below(rng, COUNT_OF(array))]
