/* Which port has which LID, and the file that remembers it. */
#pragma once

#include "core.h"

struct guid2lid {
    uint64_t owner[FABRIC_MAX_LID + 1]; /* a port's GUID, or 0 */
    bool unsaved, failing;              /* the last try to save it failed, and was logged */
};

enum guid2lid_reading {
    GUID2LID_READ,
    GUID2LID_DAMAGED, /* the lines before the damage count */
    GUID2LID_NEWER,
};

enum guid2lid_reading guid2lid_parse(struct guid2lid *cache, const char *text, size_t length,
                                     struct error *error);
/* To be freed. */
char *guid2lid_format(const struct guid2lid *cache);

/* Fails only on a file from a newer version, which must not be overwritten. */
bool lids_load(struct master *master, struct error *error);
/* Chooses a LID for each end port, and master->top_lid, and saves them. Sends nothing. */
void lids_assign(struct master *master);
