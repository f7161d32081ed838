/* A VL for each class, and the keys of opensm.conf that give each its share.
 *
 * OpenSM has one table for all ports of a type, and a class needs its share on every link of its
 * way, so one plan is made for the whole fabric: for its fewest VLs and entries, and all its MTUs.
 */
#include "internal.h"

#include "qos/arbiter/solve.h"
#include "qos/model/attributes.h"

#include <math.h>
#include <sys/param.h>

#define EPSILON 1e-9

enum {
    ASSUMED_VLS = 8, /* with no fabric to ask */
    ASSUMED_ENTRIES = 8,
    LARGEST_MTU = 4096,
    ASSUMED_MTUS = LARGEST_MTU | 2048,
    TORUS_LEVEL_VLS = 4, /* between switches */
    CORRECTIONS = 8,
};

struct room {
    unsigned vls, low_entries, high_entries;
    unsigned mtus;             /* in bytes, each a bit of its own */
    const struct port *fewest; /* of those with several VLs; NULL if max_op_vls decides */
    const struct port *single; /* one that has a single VL, or no tables */
};

struct plan_of_vls {
    struct sl2vl row;
    struct wanted_shares low;
    uint16_t high;
    uint16_t crowded_sls; /* of planned classes that have no VL of their own */
};

static void take_in_port(const struct settings *settings, const struct port *port,
                         struct room *room)
{
    bool torus = settings->routing == ROUTING_TORUS;
    unsigned per_class = torus && port_joins_switches(port) ? TORUS_LEVEL_VLS : 1;
    unsigned vls = MIN(port->vls, settings_link_vls(settings, port)) / per_class;
    if (vls < 2 || !port_has_table(port, TABLE_LOW) || !port_has_table(port, TABLE_SL2VL)) {
        room->single = port;
        return;
    }
    if (vls < room->vls)
        room->fewest = port;
    room->vls = MIN(room->vls, vls);
    room->low_entries = MIN(room->low_entries, port_table_cap(port, TABLE_LOW) / per_class);
    room->high_entries = MIN(room->high_entries, port_table_cap(port, TABLE_HIGH) / per_class);
    room->mtus |= port->mtu ? port->mtu : port->mtu_cap;
}

/* A switch's port 0 carries only management, so it gets the tables but has no say in them. */
static struct room room_of(const struct config *config, const struct port_list *ports)
{
    bool torus = config->settings.routing == ROUTING_TORUS;
    unsigned per_class = torus ? TORUS_LEVEL_VLS : 1;
    unsigned most = MIN(MAX(settings_max_vls(&config->settings) / per_class, 1),
                        settings_type_vls(&config->settings, PORT_CA));
    struct room room = {torus ? MIN(most, 2) : most, VLARB_ENTRIES / per_class,
                        VLARB_ENTRIES / per_class};
    vec_each (port, ports)
        if ((*port)->number)
            take_in_port(&config->settings, *port, &room);
    if (!room.mtus)
        room =
            (struct room){room.single ? 1 : MIN(room.vls, ASSUMED_VLS), ASSUMED_ENTRIES / per_class,
                          ASSUMED_ENTRIES / per_class, ASSUMED_MTUS, .single = room.single};
    return room;
}

/* Who gets a VL first: priority, then the largest share. */
static int compare_claims(const void *left, const void *right)
{
    const struct traffic_class *a = left, *b = right;
    if (a->priority != b->priority)
        return b->priority - a->priority;
    if (a->wanted != b->wanted)
        return a->wanted < b->wanted ? 1 : -1;
    return (int)a->sl - (int)b->sl;
}

/* The SLs that get a VL of their own; those of classes with no share only if `generous`. */
static uint16_t seated_sls(const struct classes *classes, unsigned vls, bool generous)
{
    uint16_t seated = 0, unclassified = 1;
    vec_each (class, classes)
        unclassified |= class->is_default << class->sl;
    vec_each (class, classes)
        if (!(unclassified >> class->sl & 1) && (generous || class_is_planned(class)) &&
            (unsigned)__builtin_popcount(seated) + 1 < vls)
            seated |= 1U << class->sl;
    return seated;
}

/* An SL goes on the VL of its own number where it can. */
static struct sl2vl row_for(uint16_t seated, unsigned vls)
{
    struct sl2vl row = {0};
    unsigned taken = 1 | (seated & ((1U << vls) - 1));
    for (unsigned sl = 1; sl < SL_COUNT; sl++) {
        if (seated >> sl & 1) {
            row.vl[sl] = sl < vls ? sl : (unsigned)__builtin_ctz(~taken);
            taken |= 1U << row.vl[sl];
        }
    }
    return row;
}

static struct plan_of_vls assign_vls(const struct classes *classes, const struct room *room,
                                     bool generous)
{
    struct plan_of_vls plan = {row_for(seated_sls(classes, room->vls, generous), room->vls),
                               {.priority = NO_PRIORITY, .floors = true}};
    for (unsigned sl = 0; classes->routing == ROUTING_TORUS && sl < SL_COUNT; sl++)
        plan.row.vl[sl] = sl >= TORUS_LEVEL_SL && room->vls > 1;
    uint16_t sls_on[DATA_VLS] = {0}, planned_vls = 0;
    vec_each (class, classes) {
        unsigned vl = plan.row.vl[class->sl];
        sls_on[vl] |= 1U << class->sl;
        planned_vls |= class_is_planned(class) << vl;
        plan.low.share[vl] += class->wanted;
        plan.high |= (class->priority && vl) << vl;
    }
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        plan.low.rest |= (!vl || (sls_on[vl] && !(planned_vls >> vl & 1))) << vl;
    /* A torus's SL2VL is fixed, so connections that still use its second level need a weight. */
    if (classes->routing == ROUTING_TORUS && room->vls > 1)
        plan.low.rest |= ~planned_vls & 1U << 1;
    vec_each (class, classes) {
        bool alone = __builtin_popcount(sls_on[plan.row.vl[class->sl]]) == 1 && !room->single;
        plan.crowded_sls |= (class_is_planned(class) && !alone) << class->sl;
    }
    return plan;
}

/* Solves for the largest MTU. Packets of a smaller one round a little differently, so a VL that
 * falls short there asks for that much more. */
static bool solve_for_mtus(const struct wanted_shares *wanted, const struct room *room,
                           enum low_turn low_turn, struct vlarb *table)
{
    struct solve_room largest = {1U << (31 - __builtin_clz(room->mtus)), room->vls,
                                 room->low_entries, room->high_entries};
    struct wanted_shares asked = *wanted;
    struct solution solution;
    struct error ignored;
    for (int round = 0; round < CORRECTIONS; round++) {
        if (!solve_shares(&asked, &largest, low_turn, &solution, &ignored) ||
            !solution.close_enough)
            return false;
        *table = solution.arbitration.low;
        bool met = true;
        for (unsigned rest = room->mtus; rest; rest &= rest - 1) {
            struct prediction got = arbiter_predict(&solution.arbitration, solve_wanted_vls(wanted),
                                                    rest & -rest, low_turn);
            for (unsigned vl = 0; vl < DATA_VLS; vl++) {
                double missing = wanted->share[vl] - got.share[vl];
                if (missing > EPSILON)
                    asked.share[vl] = solution.prediction.share[vl] + missing;
                met &= missing <= EPSILON;
            }
        }
        if (met)
            return true;
    }
    return false;
}

/* Where it can, also for a port of the largest MTU that joins later. */
static bool solve_low(const struct wanted_shares *wanted, const struct room *room,
                      enum low_turn low_turn, struct vlarb *table)
{
    struct room wider = *room;
    wider.mtus |= LARGEST_MTU;
    return solve_for_mtus(wanted, &wider, low_turn, table) ||
           (wider.mtus != room->mtus && solve_for_mtus(wanted, room, low_turn, table));
}

static bool explain_no_table(const struct classes *classes, struct plan_of_vls plan,
                             const struct room *room, enum low_turn low_turn, struct error *error)
{
    const struct traffic_class *largest = classes->at;
    vec_each (class, classes)
        largest = class->wanted > largest->wanted ? class : largest;
    double percent = 100 * largest->wanted, *share = &plan.low.share[plan.row.vl[largest->sl]];
    struct vlarb table;
    bool fits = false;
    while (!fits && percent > 1) {
        double lower = ceil(percent - EPSILON) - 1;
        *share -= (percent - lower) / 100;
        percent = lower;
        fits = solve_low(&plan.low, room, low_turn, &table);
    }
    return fail(error,
                "no table of %u entries%s meets these shares and leaves unclassified traffic a "
                "weight, since each entry sends whole packets%s",
                room->low_entries, classes->routing == ROUTING_TORUS ? " for each torus VL" : "",
                fits ? label_printf("; %s=%g would fit", largest->name.text, percent).text : "");
}

static struct label names_on(const struct classes *classes, uint16_t sls)
{
    struct label names = {""};
    vec_each (class, classes)
        if (sls >> class->sl & 1 && class_is_planned(class))
            names = label_printf("%s%s%s", names.text, *names.text ? ", " : "", class->name.text);
    return names;
}

static struct label remedy_text(const struct config *config, const struct room *room,
                                unsigned needed)
{
    const struct port *port = room->single ? room->single : room->fewest;
    unsigned code = 1;
    while (vls_from_code(code) < MIN(needed, DATA_VLS))
        code++;
    if (config->settings.routing == ROUTING_TORUS)
        return label_printf("torus-2QoS has two levels at most, and only with 8 VLs between "
                            "switches, whatever max_op_vls says");
    if (port && MIN(port->vl_cap, port->peer ? port->peer->vl_cap : DATA_VLS) < needed)
        return label_printf("That link cannot run %u, whatever max_op_vls says", needed);
    enum setting key = settings_vls_key(&config->settings, NODE_CA);
    if (settings_vls_code(&config->settings, key) >= code)
        key = settings_vls_key(&config->settings, NODE_SWITCH);
    if (settings_vls_code(&config->settings, key) >= code)
        return label_printf("The files' max_op_vls allows more than the links run");
    return label_printf("\"%s %u\" allows %u, but the links go down to change that, and each VL "
                        "gets less of a port's buffer",
                        settings_name(key), code, vls_from_code(code));
}

static bool explain_too_few_vls(const struct config *config, const struct classes *classes,
                                const struct plan_of_vls *plan, const struct room *room,
                                struct error *error)
{
    const struct port *port = room->single ? room->single : room->fewest;
    unsigned needed = 1, vls = room->single ? 1 : room->vls;
    vec_each (class, classes)
        needed += class_is_planned(class) && !class->is_default;
    struct label fitting = names_on(classes, ~plan->crowded_sls);
    return fail(error,
                "too few VLs: %s %s, and these classes need %u with unclassified traffic's. %s%s"
                "%s would share a VL with other traffic, which guarantees nothing%s. %s",
                classes->routing == ROUTING_TORUS ? "the torus has"
                : port ? label_printf("%s runs", port_name(port).text).text
                       : "the links run",
                text_count(vls, classes->routing == ROUTING_TORUS ? "level" : "VL").text, needed,
                fitting.text, *fitting.text ? " would fit; " : "",
                names_on(classes, plan->crowded_sls).text,
                room->vls > 1 ? ". To accept that, add --share-vls" : "",
                remedy_text(config, room, needed).text);
}

/* Between a torus's switches each level runs on four VLs. */
static struct vlarb spread_over_torus(const struct vlarb *table)
{
    struct vlarb spread = {0};
    for (unsigned i = 0; i < table->count; i++)
        for (unsigned vl = 0; vl < TORUS_LEVEL_VLS; vl++)
            spread.entry[spread.count++] = (struct vlarb_entry){
                table->entry[i].vl * TORUS_LEVEL_VLS + vl, table->entry[i].weight};
    return spread;
}

static void give_key(struct config *config, enum port_type type, enum table_kind kind,
                     const struct type_tables *tables)
{
    struct type_tables now = settings_tables(&config->settings, type);
    struct table_text text = slot_format(kind, table_get(tables, kind));
    if (now.origin[kind].file == CONFIG_FILES ||
        strcmp(text.text, slot_format(kind, table_get(&now, kind)).text) != 0)
        config_set_key(config, settings_key_name(type, kind).text, text.text);
}

/* The plain keys, and a type's own only where it has one, or must differ. */
static void write_keys(struct config *config, const struct type_tables *tables)
{
    bool torus = config->settings.routing == ROUTING_TORUS;
    struct type_tables switches = *tables;
    if (torus) {
        switches.arbitration.low = spread_over_torus(&tables->arbitration.low);
        switches.arbitration.high = spread_over_torus(&tables->arbitration.high);
    }
    if (!config->settings.qos)
        config_set_key(config, "qos", "TRUE");
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        if (torus && kind == TABLE_SL2VL)
            continue;
        const struct qos_keys *keys = config->settings.keys;
        if (!keys[PORT_CA].key[kind].set || !keys[PORT_SWE].key[kind].set)
            give_key(config, PORT_ANY, kind, tables);
        for (enum port_type type = 0; type < PORT_TYPES; type++)
            give_key(config, type, kind,
                     type == PORT_CA || type == PORT_SW0 || type == PORT_RTR ? tables : &switches);
    }
}

static bool check_sum(const struct classes *classes, struct error *error)
{
    double sum = 0;
    vec_each (class, classes) {
        sum += 100 * class->wanted;
        if (class->is_default && class->priority)
            return fail(error, "unclassified traffic cannot have priority");
    }
    struct label names = names_on(classes, UINT16_MAX);
    if (sum > 100 + EPSILON)
        return fail(error, "the shares of %s add up to %g%%, which is more than 100", names.text,
                    sum);
    return true;
}

static bool check_sharing(const struct config *config, const struct classes *classes,
                          const struct plan_of_vls *plan, const struct room *room, bool accepted,
                          struct error *error)
{
    vec_each (class, classes)
        if (plan->crowded_sls >> class->sl & 1 && class_is_planned(class) && !class->is_default &&
            (room->vls < 2 || !(accepted || class->may_share)))
            return explain_too_few_vls(config, classes, plan, room, error);
    return (unsigned)__builtin_popcount(plan->high) <= room->high_entries ||
           fail(error, "each priority class needs an entry, and the high table has room for %u",
                room->high_entries);
}

static bool plan_for(struct config *config, const struct classes *classes, const struct room *room,
                     const struct class_change *change, struct error *error)
{
    struct type_tables tables = {0};
    struct plan_of_vls plan = assign_vls(classes, room, true);
    if (!check_sum(classes, error) ||
        !check_sharing(config, classes, &plan, room, change->share_vls, error))
        return false;
    if (!solve_low(&plan.low, room, change->low_turn, &tables.arbitration.low)) {
        plan = assign_vls(classes, room, false);
        if (!solve_low(&plan.low, room, change->low_turn, &tables.arbitration.low))
            return explain_no_table(classes, plan, room, change->low_turn, error);
    }
    /* With limit 0 and one packet a turn, priority takes half of a link at most. */
    struct vlarb *high = &tables.arbitration.high;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (plan.high >> vl & 1)
            high->entry[high->count++] =
                (struct vlarb_entry){vl, weight_for_packets(1, room->mtus & -room->mtus)};
    tables.row = plan.row;
    write_keys(config, &tables);
    vec_each (class, classes)
        if (class_is_planned(class))
            plan_use(config, class->name.text, class_wanted_text(class).text,
                     plan.crowded_sls >> class->sl & 1);
    return true;
}

bool plan_tables(struct config *config, const struct port_list *ports,
                 const struct class_change *change, struct error *error)
{
    struct room room = room_of(config, ports);
    struct classes classes;
    classes_list(config, &classes);
    qsort(classes.at, classes.count, sizeof *classes.at, compare_claims);
    bool planned = plan_for(config, &classes, &room, change, error);
    vec_free(&classes);
    return planned;
}
