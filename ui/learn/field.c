#include "ui/learn/field.h"

#include <stdio.h>

static struct field_row row_of(enum scene_key key, unsigned count)
{
    struct field_row row = {count ? (int)count : 1};
    for (int i = 0; i < row.count; i++)
        row.at[i] = (struct field){key, i};
    return row;
}

struct field_row field_row(const struct scene *scene, int row)
{
    if (row == ROW_HIGH)
        return row_of(SCENE_HIGH, scene->written.high.count);
    if (row == ROW_LOW)
        return row_of(SCENE_LOW, scene->written.low.count);
    if (row == ROW_SETTINGS)
        return (struct field_row){6,
                                  {{SCENE_LIMIT},
                                   {SCENE_PACKET},
                                   {SCENE_VLS},
                                   {SCENE_LINK, LINK_WIDTH},
                                   {SCENE_LINK, LINK_SPEED},
                                   {SCENE_LOW_TURN}}};
    unsigned rest = row - ROW_FLOWS;
    if (rest < scene->flow_count)
        return (struct field_row){2, {{SCENE_SL2VL, rest}, {SCENE_FLOW, rest}}};
    rest -= scene->flow_count;
    for (enum scene_key file = SCENE_POLICY; file <= SCENE_PARTITIONS; file++)
        if (scene_count(scene, file) && !rest--)
            return row_of(file, scene_count(scene, file));
    return (struct field_row){0};
}

static bool is_entry(struct field field)
{
    return field.key == SCENE_HIGH || field.key == SCENE_LOW;
}

static struct vlarb *table_of(struct scene *scene, struct field field)
{
    return field.key == SCENE_HIGH ? &scene->written.high : &scene->written.low;
}

static unsigned nudged(unsigned value, int direction, unsigned least, unsigned most)
{
    if (direction > 0)
        return value < most ? value + 1 : most;
    return value > least ? value - 1 : least;
}

/* The next multiple of `notch` in that direction. */
static double next_notch(double value, int direction, double notch)
{
    return fmax(0, notch * (direction > 0 ? floor(value / notch) + 1 : ceil(value / notch) - 1));
}

/* The next of a rising list, which ends in 0. */
static unsigned next_choice(unsigned value, int direction, const unsigned *choices)
{
    unsigned at = 0, count = 0;
    for (; choices[count]; count++)
        at = choices[count] <= value ? count : at;
    return choices[nudged(at, direction, 0, count - 1)];
}

static void adjust_weight(struct vlarb *table, unsigned index, int direction, unsigned notch)
{
    struct vlarb_entry *entry = &table->entry[index];
    entry->weight = fmin(next_notch(entry->weight, direction, notch), WEIGHT_MAX);
    if (!table->count && entry->weight)
        table->count = 1;
}

/* Past the link's own rate, a load is simply busy. */
static void adjust_load(struct scene_flow *flow, int direction, double link_gbps, bool fine)
{
    double notch = fine || link_gbps < 20 ? 1 : 5;
    flow->gbps = next_notch(fmin(flow->gbps, link_gbps), direction, notch);
    if (flow->gbps >= link_gbps)
        flow->gbps = ALWAYS_BUSY;
}

static bool adjust_lane(struct scene *scene, struct scene_flow *flow, int direction)
{
    if (flow->route == ROUTE_BY_VL)
        flow->number = nudged(flow->number, direction, 0, DATA_VLS - 1);
    else if (flow->sl != FLOW_NONE)
        scene->row.vl[flow->sl] =
            (scene->row.vl[flow->sl] + VL_DROP + 1 + direction) % (VL_DROP + 1);
    return flow->mapped_vl != FLOW_NONE;
}

static void adjust_link(struct link_rate *link, enum link_part part, int direction)
{
    if (part == LINK_WIDTH)
        link->lanes = next_choice(link->lanes, direction, (const unsigned[]){1, 2, 4, 8, 12, 0});
    else
        link->speed = nudged(link->speed, direction, SPEED_SDR, SPEED_COUNT - 1);
}

static bool move_line(struct scene_file *file, unsigned from, int direction)
{
    unsigned to = nudged(from, direction, 0, file->count - 1);
    struct label line = file->line[from];
    file->line[from] = file->line[to];
    file->line[to] = line;
    return to != from;
}

bool field_adjust(struct scene *scene, struct field field, int direction, bool fine)
{
    switch (field.key) {
    case SCENE_HIGH:
    case SCENE_LOW:
        adjust_weight(table_of(scene, field), field.index, direction,
                      fine ? 1 : scene->packet / WEIGHT_BYTES);
        return true;
    case SCENE_LIMIT:
        scene->written.limit += direction; /* 255 is one below 0 */
        return true;
    case SCENE_SL2VL:
        return adjust_lane(scene, &scene->flow[field.index], direction);
    case SCENE_VLS:
        scene->vls = next_choice(scene->vls, direction, (const unsigned[]){1, 2, 4, 8, 15, 0});
        return true;
    case SCENE_PACKET:
        scene->packet = next_choice(scene->packet, direction,
                                    (const unsigned[]){256, 512, 1024, 2048, 4096, 0});
        return true;
    case SCENE_LINK:
        adjust_link(&scene->link, field.index, direction);
        return true;
    case SCENE_LOW_TURN:
        scene->low_turn = scene->low_turn == LOW_TURN_ENTRY ? LOW_TURN_PACKET : LOW_TURN_ENTRY;
        return true;
    case SCENE_FLOW:
        adjust_load(&scene->flow[field.index], direction, scene_link_gbps(scene), fine);
        return true;
    case SCENE_POLICY:
        return move_line(&scene->policy, field.index, direction);
    default:
        return move_line(&scene->partitions, field.index, direction);
    }
}

bool field_next_vl(struct scene *scene, struct field field)
{
    struct vlarb *table = table_of(scene, field);
    if (!is_entry(field) || !table->count)
        return false;
    table->entry[field.index].vl = (table->entry[field.index].vl + 1) % scene->vls;
    return true;
}

/* For the first busy VL that has no weight, since that is most likely what is wanted. */
static bool add_entry(struct scene *scene, struct vlarb *table, unsigned index)
{
    if (table->count == VLARB_ENTRIES)
        return false;
    unsigned busy = scene_busy_vls(scene);
    unsigned lacking = busy & ~arbitration_weighted_vls(&scene->folded);
    if (!lacking)
        lacking = busy & ~vlarb_weighted_vls(table);
    unsigned at = table->count ? index + 1 : 0;
    unsigned vl = lacking ? (unsigned)__builtin_ctz(lacking) : table->entry[index].vl;
    memmove(&table->entry[at + 1], &table->entry[at], (table->count++ - at) * sizeof *table->entry);
    table->entry[at] = (struct vlarb_entry){vl, scene->packet / WEIGHT_BYTES};
    return true;
}

static bool add_flow(struct scene *scene)
{
    if (scene->flow_count == SCENE_FLOWS)
        return false;
    struct scene_flow flow = {.number = scene->flow_count, .gbps = ALWAYS_BUSY};
    for (unsigned n = scene->flow_count; !*flow.name || scene_find_flow(scene, flow.name) >= 0; n++)
        snprintf(flow.name, sizeof flow.name, "flow%u", n);
    scene->flow[scene->flow_count++] = flow;
    return true;
}

bool field_add(struct scene *scene, struct field field)
{
    return is_entry(field) ? add_entry(scene, table_of(scene, field), field.index)
                           : add_flow(scene);
}

bool field_remove(struct scene *scene, struct field field)
{
    struct vlarb *table = table_of(scene, field);
    unsigned at = field.index;
    if (is_entry(field) && table->count) {
        memmove(&table->entry[at], &table->entry[at + 1],
                (--table->count - at) * sizeof *table->entry);
        table->entry[table->count] = (struct vlarb_entry){0};
        return true;
    }
    if (field.key != SCENE_FLOW && field.key != SCENE_SL2VL)
        return false;
    memmove(&scene->flow[at], &scene->flow[at + 1],
            (--scene->flow_count - at) * sizeof *scene->flow);
    return true;
}
