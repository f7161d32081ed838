#include "qos/model/attributes.h"

#include <stdio.h>

static bool parse_vlarb(const char *text, union table_value *value, struct error *error)
{
    return vlarb_parse(text, &value->vlarb, error);
}

static bool parse_limit(const char *text, union table_value *value, struct error *error)
{
    uint64_t limit = 0;
    bool parsed = text_to_uint(text, LIMIT_UNBOUNDED, "the limit", &limit, error);
    value->limit = limit;
    return parsed;
}

static bool parse_row(const char *text, union table_value *value, struct error *error)
{
    return sl2vl_parse(text, &value->row, error);
}

static struct table_text format_vlarb(const void *value)
{
    return vlarb_format(value);
}

static struct table_text format_limit(const void *value)
{
    struct table_text text;
    snprintf(text.text, sizeof text.text, "%u", *(const uint8_t *)value);
    return text;
}

static struct table_text format_row(const void *value)
{
    return sl2vl_format(value);
}

static void fit_vlarb(union table_value *value, const struct port *port, enum table_kind kind)
{
    value->vlarb = vlarb_fit(&value->vlarb, port->vls, port_table_cap(port, kind));
}

static void fit_row(union table_value *value, const struct port *port, enum table_kind kind)
{
    (void)kind;
    value->row = sl2vl_fit(&value->row, port->vls);
}

static const void *store_vlarb(struct fabric *fabric, const void *value)
{
    return fabric_vlarb(fabric, value);
}

#define FOUR_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3
#define SIXTEEN_FROM(n) FOUR_FROM(n), FOUR_FROM((n) + 4), FOUR_FROM((n) + 8), FOUR_FROM((n) + 12)
#define SIXTY_FOUR_FROM(n)                                                                         \
    SIXTEEN_FROM(n), SIXTEEN_FROM((n) + 16), SIXTEEN_FROM((n) + 32), SIXTEEN_FROM((n) + 48)

static const void *store_limit(struct fabric *fabric, const void *value)
{
    static const uint8_t limits[] = {SIXTY_FOUR_FROM(0), SIXTY_FOUR_FROM(64), SIXTY_FOUR_FROM(128),
                                     SIXTY_FOUR_FROM(192)};
    (void)fabric;
    return &limits[*(const uint8_t *)value];
}

static const void *store_row(struct fabric *fabric, const void *value)
{
    return fabric_sl2vl(fabric, value);
}

const struct port_attribute port_attributes[TABLE_KINDS] = {
    [TABLE_LOW] = {"low", "vlarb_low", "vlarb-low", sizeof(struct vlarb), parse_vlarb, format_vlarb,
                   fit_vlarb, store_vlarb},
    [TABLE_HIGH] = {"high", "vlarb_high", "vlarb-high", sizeof(struct vlarb), parse_vlarb,
                    format_vlarb, fit_vlarb, store_vlarb},
    [TABLE_LIMIT] = {"limit", "high_limit", "vl-high-limit", sizeof(uint8_t), parse_limit,
                     format_limit, NULL, store_limit},
    [TABLE_SL2VL] = {"sl2vl", "sl2vl", "sl2vl-table", sizeof(struct sl2vl), parse_row, format_row,
                     fit_row, store_row},
};

void *table_in(const struct arbitration *arbitration, const struct sl2vl *row, enum table_kind kind)
{
    const void *places[TABLE_KINDS] = {&arbitration->low, &arbitration->high, &arbitration->limit,
                                       row};
    return (void *)places[kind];
}

union table_value table_value_of(enum table_kind kind, const void *value)
{
    union table_value copy = {0};
    memcpy(&copy, value, port_attributes[kind].size);
    return copy;
}

const char *table_kind_name(enum table_kind kind)
{
    return port_attributes[kind].name;
}

bool table_kind_parse(const char *text, enum table_kind *kind, struct error *error)
{
    for (*kind = 0; *kind < TABLE_KINDS; ++*kind)
        if (!strcmp(text, port_attributes[*kind].name))
            return true;
    return fail(error, "\"%s\" is no table: use low, high, limit or sl2vl", text);
}
