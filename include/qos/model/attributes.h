/* The four things that QoS sets on a port, described once, so that code need not tell them apart.
 */
#pragma once

#include "qos/model/fabric.h"

/* Room for a value of any kind. */
union table_value {
    struct vlarb vlarb;
    uint8_t limit;
    struct sl2vl row;
};

struct port_attribute {
    const char *name;        /* as it is typed: "low" */
    const char *key;         /* in opensm.conf, after the prefix: "vlarb_low" */
    const char *scope_field; /* in qos-setup: "vlarb-low" */
    size_t size;
    /* Strictly, for what an operator types. */
    bool (*parse)(const char *text, union table_value *value, struct error *error);
    struct table_text (*format)(const void *value);
    /* Folds and cuts it as OpenSM does for the port; NULL if any port takes it as it is. */
    void (*fit)(union table_value *value, const struct port *port, enum table_kind kind);
    /* The one stored copy, so that equal values are equal pointers. */
    const void *(*store)(struct fabric *fabric, const void *value);
};

extern const struct port_attribute port_attributes[TABLE_KINDS];

/* For any struct that has an `arbitration` and a `row`. */
#define table_get(holder, kind) table_in(&(holder)->arbitration, &(holder)->row, kind)
#define table_set(holder, kind, value)                                                             \
    memcpy(table_get(holder, kind), value, port_attributes[kind].size)
NEVER_NULL void *table_in(const struct arbitration *arbitration, const struct sl2vl *row,
                          enum table_kind kind);
union table_value table_value_of(enum table_kind kind, const void *value);

const char *table_kind_name(enum table_kind kind);
bool table_kind_parse(const char *text, enum table_kind *kind, struct error *error);
