/* The node name map of infiniband-diags: lines of 0xGUID "name", and # comments. */
#pragma once

#include "qos/model/fabric.h"

/* Adds names by GUID to `names`; clear it with map_clear(names, free). */
bool name_map_parse(const char *text, size_t length, const char *path, struct map *names,
                    struct error *error);
void name_map_apply(const struct map *names, struct fabric *fabric);
