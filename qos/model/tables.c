#include "qos/model/tables.h"

#include "qos/base/text.h"

#include <stdio.h>
#include <sys/param.h>

/* Takes the text up to the next separator, without the blanks around it, and steps past that. */
static struct label take_field(const char **text, const char *separators)
{
    const char *start = *text + strspn(*text, " \t");
    size_t length = strcspn(start, separators);
    *text = start + length + (start[length] != '\0');
    while (length && strchr(" \t", start[length - 1]))
        length--;
    return label_printf("%.*s", (int)length, start);
}

static bool at_end(const char *text)
{
    return !text[strspn(text, " \t")];
}

static bool parse_entry(const char *text, struct vlarb_entry *entry, struct error *error)
{
    if (!strchr(text, ':'))
        return fail(error, "expected VL:WEIGHT, such as 1:64");
    uint64_t vl, weight;
    if (!text_to_uint(take_field(&text, ":").text, DATA_VLS - 1, "the VL", &vl, error) ||
        !text_to_uint(take_field(&text, "").text, WEIGHT_MAX, "the weight", &weight, error))
        return false;
    *entry = (struct vlarb_entry){vl, weight};
    return true;
}

bool vlarb_parse(const char *text, struct vlarb *table, struct error *error)
{
    struct vlarb parsed = {0};
    for (; !at_end(text); parsed.count++) {
        if (parsed.count == VLARB_ENTRIES)
            return fail(error, "a table has at most %d entries", VLARB_ENTRIES);
        struct label field = take_field(&text, ",");
        if (!parse_entry(field.text, &parsed.entry[parsed.count], error))
            return fail(error, "entry %d (\"%s\"): %s", parsed.count + 1, field.text, error->text);
    }
    *table = parsed;
    return true;
}

bool sl2vl_parse(const char *text, struct sl2vl *row, struct error *error)
{
    if (at_end(text))
        return fail(error, "expected the VL of each SL, such as 0,1,2,3");
    struct sl2vl parsed = {0};
    for (unsigned sl = 0; !at_end(text); sl++) {
        uint64_t vl;
        if (sl == SL_COUNT)
            return fail(error, "there are only %d SLs", SL_COUNT);
        if (!text_to_uint(take_field(&text, ",").text, VL_DROP, "the VL", &vl, error))
            return fail(error, "SL%u: %s", sl, error->text);
        parsed.vl[sl] = vl;
    }
    *row = parsed;
    return true;
}

struct table_text vlarb_format(const struct vlarb *table)
{
    struct table_text out = {"0:0"};
    char *end = out.text;
    for (unsigned i = 0; i < table->count; i++)
        end += sprintf(end, "%s%u:%u", i ? "," : "", table->entry[i].vl & 0xfU,
                       table->entry[i].weight);
    return out;
}

struct table_text sl2vl_format(const struct sl2vl *row)
{
    struct table_text out;
    char *end = out.text;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        end += sprintf(end, "%s%u", sl ? "," : "", row->vl[sl]);
    return out;
}

void vlarb_trim(struct vlarb *table)
{
    while (table->count && !table->entry[table->count - 1].vl &&
           !table->entry[table->count - 1].weight)
        table->count--;
}

bool vlarb_equal(const struct vlarb *a, const struct vlarb *b)
{
    return a->count == b->count && !memcmp(a->entry, b->entry, a->count * sizeof *a->entry);
}

uint16_t vlarb_weighted_vls(const struct vlarb *table)
{
    uint16_t vls = 0;
    for (unsigned i = 0; i < table->count; i++)
        if (table->entry[i].weight && table->entry[i].vl < DATA_VLS)
            vls |= 1U << table->entry[i].vl;
    return vls;
}

unsigned vlarb_weight_of(const struct vlarb *table, unsigned vl)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < table->count; i++)
        if (table->entry[i].vl == vl)
            sum += table->entry[i].weight;
    return sum;
}

uint16_t sl2vl_mapped_vls(const struct sl2vl *row)
{
    uint16_t vls = 0;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        if (row->vl[sl] < DATA_VLS)
            vls |= 1U << row->vl[sl];
    return vls;
}

unsigned vl_fold(unsigned vl, unsigned vls)
{
    return vls >= DATA_VLS || !vls ? vl : vl & (vls - 1);
}

struct vlarb vlarb_fit(const struct vlarb *table, unsigned vls, unsigned entries)
{
    struct vlarb fitted = {.count = table->count < entries ? table->count : entries};
    for (unsigned i = 0; i < fitted.count; i++)
        fitted.entry[i] =
            (struct vlarb_entry){vl_fold(table->entry[i].vl, vls), table->entry[i].weight};
    return fitted;
}

struct sl2vl sl2vl_fit(const struct sl2vl *row, unsigned vls)
{
    struct sl2vl fitted;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        fitted.vl[sl] = row->vl[sl] == VL_DROP ? VL_DROP : vl_fold(row->vl[sl], vls);
    return fitted;
}

unsigned weight_packets(unsigned weight, unsigned payload)
{
    unsigned size = payload + PACKET_OVERHEAD;
    return (weight * WEIGHT_BYTES + size - 1) / size;
}

/* A multiple of the MTU where that sends the right number, since operators read weights so. */
unsigned weight_for_packets(unsigned packets, unsigned payload)
{
    unsigned weight = MIN(packets * payload / WEIGHT_BYTES, WEIGHT_MAX);
    while (weight_packets(weight, payload) < packets)
        weight++;
    return weight;
}
