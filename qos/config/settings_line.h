/* One line of opensm.conf, split as OpenSM splits it. Private to qos/config/. */
#pragma once

#include "reader.h"

struct settings_line {
    struct slice key;   /* empty on a blank line */
    struct slice value; /* without its quotes */
};

struct settings_line settings_split(struct slice line);
/* Whether it is one of the qos_* keys that give a table or, as TABLE_KINDS, max_vls. */
bool settings_table_key(const char *key, enum port_type *type, enum table_kind *kind);
const char *settings_name(enum setting setting);
