/* What a discovery missed. libibnetdisc passes over a request that fails, and all behind it. */
#pragma once

#include "sm/mad/engine.h"

/* Asks for whatever `found` lacks, and marks each port that it still cannot get past. Waits. Takes
 * `found`, which no other thread may know, and gives it or its successor; NULL if the engine has
 * stopped. */
struct fabric *gaps_fill(struct engine *engine, struct fabric *found, uint64_t m_key,
                         struct error *error);

size_t gaps_count(const struct fabric *fabric);
/* The cause, as a clause. */
const char *gap_reason(enum gap gap);
/* Adds "the fabric is incomplete: ..." to a text, with the ports and causes, if there are gaps. */
void gaps_append(const struct fabric *fabric, struct error *text);
