#include "qos/base/rng.h"

/* SplitMix64. */
uint64_t rng_next(struct rng *rng)
{
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

unsigned rng_below(struct rng *rng, unsigned bound)
{
    return (rng_next(rng) >> 32) * bound >> 32;
}
