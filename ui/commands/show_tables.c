/* Ports' tables as text. */
#include "qos/model/names.h"
#include "show.h"

const char *show_node_type(const struct node *node)
{
    if (node->aggregation)
        return "aggregation";
    return node->type == NODE_SWITCH ? "switch" : node->type == NODE_ROUTER ? "router" : "host";
}

static bool is_first_with_its_row(const struct port *port, enum stage stage, unsigned input)
{
    for (unsigned earlier = 0; earlier < input; earlier++)
        if (port_row(port, stage, earlier) == port_row(port, stage, input))
            return false;
    return true;
}

bool show_next_row_group(const struct port *port, enum stage stage, unsigned *next,
                         struct row_group *group)
{
    unsigned inputs = port_has_table(port, TABLE_SL2VL) ? port_input_count(port) : 0;
    while (*next < inputs && !is_first_with_its_row(port, stage, *next))
        ++*next;
    if (*next >= inputs)
        return false;
    *group = (struct row_group){port_row(port, stage, (*next)++)};
    for (unsigned input = 0; input < inputs; input++)
        group->has[input] = port_row(port, stage, input) == group->row;
    return true;
}

static void print_ranges(FILE *out, const bool has[FABRIC_MAX_PORTS + 1])
{
    const char *separator = "";
    for (unsigned first = 0, last; first <= FABRIC_MAX_PORTS; first = last + 1) {
        for (last = first; has[first] && last < FABRIC_MAX_PORTS && has[last + 1];)
            last++;
        if (has[first]) {
            fprintf(out, last > first ? "%s%u-%u" : "%s%u", separator, first, last);
            separator = ",";
        }
    }
}

static void print_rows(FILE *out, const struct port *port, enum stage stage)
{
    struct row_group group;
    for (unsigned next = 0; show_next_row_group(port, stage, &next, &group);) {
        fprintf(out, "  %-6s %s", stage == STAGE_DRAFT ? "draft" : "sl2vl",
                group.row ? sl2vl_format(group.row).text : "not read");
        if (port_input_count(port) > 1) {
            fputs("  from inputs ", out);
            print_ranges(out, group.has);
        }
        fputc('\n', out);
    }
}

static void print_vlarb(FILE *out, const struct port *port, enum table_kind kind,
                        const struct vlarb *live, const struct vlarb *draft)
{
    fprintf(out, "  %-6s ", table_kind_name(kind));
    if (!port_has_table(port, kind))
        fputs("none on this port\n", out);
    else
        fprintf(out, "%s  (room for %u)\n",
                !live         ? "not read"
                : live->count ? vlarb_format(live).text
                              : "empty",
                port_table_cap(port, kind));
    if (draft)
        fprintf(out, "  draft  %s\n", vlarb_format(draft).text);
}

static void print_pkeys(FILE *out, const struct pkey_table *table)
{
    const char *separator = " ";
    fprintf(out, "  pkeys %s", !table ? " not read" : table->count ? "" : " none");
    for (unsigned index = 0; table && index < table->count; index++) {
        if (table->key[index]) {
            fprintf(out, "%s%u:0x%04x %s", separator, index, table->key[index],
                    table->key[index] & PKEY_FULL ? "full" : "limited");
            separator = ", ";
        }
    }
    fputc('\n', out);
}

/* All that is said of a port but its name, to be freed. */
static char *describe(const struct port *port)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    fprintf(out, "  %s, %s", port_type_name(port_type_of(port)), link_state_name(port->state));
    if (port_carries_traffic(port))
        fprintf(out, ", %s, MTU %u, %u of %s", link_rate_text(port->rate).text, port->mtu,
                port->vls, text_count(port->vl_cap, "VL").text);
    fputs(port->node->stale ? "; stale: it has stopped answering\n" : "\n", out);
    if (port->known) {
        print_vlarb(out, port, TABLE_LOW, port->live.low, port->draft.low);
        print_vlarb(out, port, TABLE_HIGH, port->live.high, port->draft.high);
    }
    if (port_has_table(port, TABLE_LIMIT) && port->live.limit != LIMIT_UNKNOWN)
        fprintf(out, "  limit  %d\n", port->live.limit);
    if (port->draft.limit != LIMIT_UNKNOWN)
        fprintf(out, "  draft  %d\n", port->draft.limit);
    print_rows(out, port, STAGE_LIVE);
    if (port->draft.rows || port->draft.every_row)
        print_rows(out, port, STAGE_DRAFT);
    if (port_has_own_pkeys(port))
        print_pkeys(out, port->pkeys);
    fclose(out);
    return text;
}

struct likeness {
    char *description;
    struct port_list ports;
};

/* "leaf1/P1-8,10 leaf2/P1-8 and 3 more nodes (57 ports)". */
static void print_names(FILE *out, const struct port_list *ports)
{
    enum {
        NODES_NAMED = 4
    };
    size_t nodes = 0;
    for (size_t i = 0; i < ports->count; nodes++) {
        const struct node *node = ports->at[i]->node;
        bool has[FABRIC_MAX_PORTS + 1] = {0};
        for (; i < ports->count && ports->at[i]->node == node; i++)
            has[ports->at[i]->number] = true;
        if (nodes < NODES_NAMED) {
            fprintf(out, "%s%s/P", nodes ? "  " : "", node_label(node).text);
            print_ranges(out, has);
        }
    }
    if (nodes > NODES_NAMED)
        fprintf(out, "  and %s", text_count(nodes - NODES_NAMED, "more node").text);
    if (ports->count > 1)
        fprintf(out, "  (%s)", text_count(ports->count, "port").text);
    else if (ports->count && ports->at[0]->peer)
        fprintf(out, " -> %s", port_name(ports->at[0]->peer).text);
    fputc('\n', out);
}

static struct likeness *find_likeness(const struct map *known, const char *description,
                                      uint64_t *key)
{
    struct likeness *likeness;
    for (*key = hash_bytes(description, strlen(description)); (likeness = map_get(known, *key));
         ++*key)
        if (!strcmp(likeness->description, description))
            break;
    return likeness;
}

void show_print_tables(struct session *session, FILE *out, const struct port_list *ports)
{
    VEC(struct likeness *) in_order = {0};
    struct map known = {0};
    vec_each (port, ports) {
        char *description = describe(*port);
        uint64_t key;
        struct likeness *likeness = find_likeness(&known, description, &key);
        if (!likeness) {
            *vec_add(&in_order) = likeness = xcalloc(1, sizeof *likeness);
            likeness->description = xstrdup(description);
            map_put(&known, key, likeness);
        }
        *vec_add(&likeness->ports) = *port;
        free(description);
        lock_yield(&session->lock);
    }
    vec_each (likeness, &in_order) {
        if (likeness > in_order.at)
            fputc('\n', out);
        print_names(out, &(*likeness)->ports);
        fputs((*likeness)->description, out);
        free((*likeness)->description);
        vec_free(&(*likeness)->ports);
    }
    map_clear(&known, free);
    vec_free(&in_order);
}
