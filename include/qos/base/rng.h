/* Seeded random numbers, the same on every machine. Start from {seed}. */
#pragma once

#include <stdint.h>

struct rng {
    uint64_t state;
};

uint64_t rng_next(struct rng *rng);
/* 0 to bound - 1. */
unsigned rng_below(struct rng *rng, unsigned bound);
