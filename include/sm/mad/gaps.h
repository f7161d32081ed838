/* What a discovery missed. libibnetdisc passes over a request that fails, and all behind it. */
#pragma once

#include "sm/mad/engine.h"

/* Asks for whatever `found` lacks, and marks each port that it still cannot get past. Waits. Takes
 * `found`, which no other thread may know, and gives it or its successor; NULL if the engine has
 * stopped. */
struct fabric *gaps_fill(struct engine *engine, struct fabric *found, uint64_t m_key,
                         struct error *error);

/* Which ports a discovery asks about, and goes past. */
struct bounds {
    bool (*hold)(const void *context, const struct port *port);
    const void *context;
};

/* A fabric of the local node alone, as NodeInfo tells it; NULL if it does not answer. Waits. */
struct fabric *gaps_local_node(struct engine *engine, uint64_t m_key);
/* As gaps_fill(), but ports out of bounds stay unread, and are no gaps. */
struct fabric *gaps_fill_within(struct engine *engine, struct fabric *found, uint64_t m_key,
                                struct bounds bounds, struct error *error);

size_t gaps_count(const struct fabric *fabric);
/* The cause, as a clause. */
const char *gap_reason(enum gap gap);
/* Adds "the fabric is incomplete: ..." to a text, with the ports and causes, if there are gaps. */
void gaps_append(const struct fabric *fabric, struct error *text);
