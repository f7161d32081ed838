#include "routes.h"

#include "sm/mad/read.h"

#include <math.h>

/* An SM reroutes without notice, so a table is read again when it is this old. */
#define FRESH_SECONDS 60.0
/* At the pace below, the largest fabrics take about ten minutes to go round. */
#define USABLE_SECONDS 900.0
/* Nobody has asked for a diagnosis in the background, so it must not load the switches. */
#define SMPS_A_SECOND 500.0
#define SMPS_AT_ONCE 2000.0

static const struct table_times never = {-INFINITY, -INFINITY};

void routes_forget(struct known_routes *routes)
{
    lfts_clear(&routes->lfts);
    vec_free(&routes->times);
    *routes = (struct known_routes){.debt = routes->debt, .debt_at = routes->debt_at};
}

static size_t count_wanted(const struct known_routes *routes, size_t blocks)
{
    size_t count = 0;
    for (size_t block = 0; block < blocks; block++)
        count += routes->wanted[block];
    return count;
}

/* A further block makes every table useless, so once most are wanted all are read. */
void routes_want(struct known_routes *routes, const bool *wanted, size_t blocks)
{
    bool grown = false;
    for (size_t block = 0; block < blocks; block++) {
        grown |= wanted[block] && !routes->wanted[block];
        routes->wanted[block] |= wanted[block];
    }
    if (grown) {
        lfts_clear(&routes->lfts);
        vec_free(&routes->times);
    }
    bool all = 2 * count_wanted(routes, blocks) > blocks;
    if (all)
        memset(routes->wanted, true, sizeof routes->wanted);
    routes->lfts.wanted = all ? NULL : routes->wanted;
}

static struct table_times times_of(const struct known_routes *routes, const struct node *node)
{
    return node->index < routes->times.count ? routes->times.at[node->index] : never;
}

const struct lft *routes_table(const struct known_routes *routes, const struct session *session,
                               const struct node *node)
{
    double age = session_now(session) - times_of(routes, node).read;
    return age < USABLE_SECONDS ? lfts_table(&routes->lfts, node) : NULL;
}

struct due_switch {
    struct port *port;
    double age;
};

static int oldest_first(const void *left, const void *right)
{
    const struct due_switch *a = left, *b = right;
    return a->age != b->age ? (a->age > b->age ? -1 : 1) : port_compare(&a->port, &b->port);
}

static struct port_list choose_switches(struct known_routes *routes, const struct session *session,
                                        const struct port_list *switches, double smps_each,
                                        bool paced)
{
    VEC(struct due_switch) due = {0};
    vec_each (port, switches) {
        double age = session_now(session) - times_of(routes, (*port)->node).asked;
        if (age > FRESH_SECONDS && !(*port)->node->stale)
            *vec_add(&due) = (struct due_switch){*port, age};
    }
    if (due.count)
        qsort(due.at, due.count, sizeof *due.at, oldest_first);

    struct port_list chosen = {0};
    double now = session_now(session);
    routes->debt = fmax(0, routes->debt - (now - routes->debt_at) * SMPS_A_SECOND);
    routes->debt_at = now;
    vec_each (each, &due) {
        if (paced && routes->debt + smps_each > SMPS_AT_ONCE)
            break;
        routes->debt += paced ? smps_each : 0;
        *vec_add(&chosen) = each->port;
    }
    vec_free(&due);
    return chosen;
}

void routes_read(struct known_routes *routes, struct session *session,
                 const struct port_list *switches, size_t blocks, enum mad_priority priority,
                 struct progress *progress)
{
    /* SwitchInfo comes before the blocks. */
    double smps_each = 1 + (double)count_wanted(routes, blocks);
    struct port_list chosen =
        choose_switches(routes, session, switches, smps_each, priority == PRIORITY_BACKGROUND);
    struct lfts fresh = {.wanted = routes->lfts.wanted};
    read_lfts(session, &chosen, &fresh, priority, progress);
    vec_each (port, &chosen) {
        const struct node *node = (*port)->node;
        struct lft *table = map_get(&fresh.by_node, node->index);
        while (routes->times.count <= node->index)
            *vec_add(&routes->times) = never;
        /* A switch that did not answer waits its turn like the others. */
        if (table || !progress->cancelled)
            routes->times.at[node->index].asked = session_now(session);
        if (table) {
            routes->times.at[node->index].read = session_now(session);
            lfts_put(&routes->lfts, node, table);
        }
    }
    map_clear(&fresh.by_node, NULL);
    vec_free(&chosen);
}
