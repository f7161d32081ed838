/* The values of a scene that the cursor can stand on, row by row, and what keys do to them. */
#pragma once

#include "ui/learn/scene.h"

/* `index` is a table's entry, a file's line, a flow (for SCENE_FLOW its load, for SCENE_SL2VL its
 * lane), or a link_part. */
struct field {
    enum scene_key key;
    unsigned index;
};

enum link_part {
    LINK_WIDTH,
    LINK_SPEED,
};

/* Each flow has a row, and then each file. */
enum {
    ROW_HIGH,
    ROW_LOW,
    ROW_SETTINGS,
    ROW_FLOWS,
};

struct field_row {
    int count; /* 0 past the last row */
    struct field at[VLARB_ENTRIES];
};

struct field_row field_row(const struct scene *scene, int row);

/* These give false where the field has no such change; the scene must be settled afterwards. */
/* One notch up or down: for a weight, that is a whole packet unless `fine`. A file's line
 * changes places with its neighbour. */
bool field_adjust(struct scene *scene, struct field field, int direction, bool fine);
bool field_next_vl(struct scene *scene, struct field field);
/* An entry after this one, or another flow. */
bool field_add(struct scene *scene, struct field field);
bool field_remove(struct scene *scene, struct field field);
