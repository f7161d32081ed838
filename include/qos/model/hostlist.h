/* Slurm's host lists: "dgx[001-016,020]", "r[1-2]n[01-02]". */
#pragma once

#include "qos/base/text.h"

enum {
    HOSTLIST_LIMIT = 65536
};

struct host_names {
    char **at;
    size_t count, capacity;
};

void host_names_free(struct host_names *names);

/* The length of the first item of a comma list. A comma in brackets belongs to its item. */
size_t hostlist_item_length(const char *text);
/* Whether brackets hold numbers with a comma or a range of several digits, which no glob means. */
bool hostlist_is_meant(const char *item);
/* Appends the names that one item stands for. A number is as wide as the start of its range. */
bool hostlist_expand(const char *item, struct host_names *names, struct error *error);
