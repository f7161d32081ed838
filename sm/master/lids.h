/* Which port has which LID, and the file that remembers it. */
#pragma once

#include "core.h"

struct lid_book {
    uint64_t owner[FABRIC_MAX_LID + 1]; /* a port's GUID, or 0 */
    bool unsaved;
};

enum book_reading {
    BOOK_READ,
    BOOK_DAMAGED, /* the lines before the damage count */
    BOOK_NEWER,
};

enum book_reading lid_book_parse(struct lid_book *book, const char *text, size_t length,
                                 struct error *error);
/* To be freed. */
char *lid_book_format(const struct lid_book *book);

/* Fails only on a file from a newer version, which must not be overwritten. */
bool lids_load(struct master *master, struct error *error);
/* Chooses a LID for each end port, and master->top_lid, and saves them. Sends nothing. */
void lids_assign(struct master *master);
