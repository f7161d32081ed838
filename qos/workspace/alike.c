/* Sorting the ports into sets, so that what the files give them is worked out once for each. */
#include "state.h"

enum {
    PORTS_AHEAD = 8
};

/* Whole words, to be compared and hashed. */
struct likeness {
    uintptr_t parts[9];
};

static struct likeness likeness_of(const struct workspace *workspace, const struct port *port,
                                   bool scoped)
{
    const struct port_tables *pushed = &overrides_get(&workspace->applied.by_port, port)->value;
    unsigned peer = port->peer ? port->peer->node->type + 1 : 0;
    unsigned inputs_of_port0 = port->number ? 0 : port->node->port_count + 1;
    bool maps_sls = port->capabilities & CAP_SL_MAPPING;
    return (struct likeness){{
        inputs_of_port0 << 16 | maps_sls << 8 | peer << 4 | port->node->type,
        (uintptr_t)port->vls << 24 | port->vl_cap << 16 | port->low_cap << 8 | port->high_cap,
        (uintptr_t)port->mtu << 16 | port->mtu_cap,
        port->verified,
        (uintptr_t)pushed->low,
        (uintptr_t)pushed->high,
        pushed->limit,
        (uintptr_t)pushed->every_row,
        scoped || pushed->rows ? port->index + 1 : 0,
    }};
}

/* memcmp() would stall on words that were stored a moment ago. */
static bool is_same(const struct likeness *a, const struct likeness *b)
{
    uintptr_t difference = 0;
    for (size_t i = 0; i < COUNT_OF(a->parts); i++)
        difference |= a->parts[i] ^ b->parts[i];
    return !difference;
}

static uint32_t set_for(struct alike *alike, struct map *firsts, struct port *port,
                        const struct likeness *likeness)
{
    uint64_t hash = hash_bytes(likeness, sizeof *likeness);
    const struct port *first = map_get(firsts, hash);
    if (first)
        return alike->set_of[first->index];
    map_put(firsts, hash, port);
    *vec_add(&alike->firsts) = port;
    return alike->firsts.count - 1;
}

struct alike workspace_alike(struct workspace *workspace, const struct config *other)
{
    struct alike alike = {0};
    if (!workspace->fabric)
        return alike;
    const struct port_list *ports = &workspace->fabric->ports;
    struct subnet *subnets[] = {workspace_subnet_of(workspace, other),
                                workspace_subnet(workspace, LAYER_SAVED),
                                workspace_subnet(workspace, LAYER_EDITED)};
    bool has_scopes = other->policy.scopes.count || workspace->saved->policy.scopes.count ||
                      workspace->edited.files->policy.scopes.count;
    struct map firsts = {0};
    struct likeness previous = {0};
    uint32_t set = NO_SET;
    alike.set_of = xcalloc(ports->count + 1, sizeof *alike.set_of);
    for (size_t i = 0; i < ports->count; i++) {
        struct port *port = ports->at[i];
        /* Most of this pass would be spent waiting for the peers' memory. */
        if (i + PORTS_AHEAD < ports->count)
            __builtin_prefetch(ports->at[i + PORTS_AHEAD]->peer);
        alike.set_of[i] = NO_SET;
        if (!port->node->present || !port_carries_traffic(port))
            continue;
        bool scoped = false;
        for (size_t s = 0; has_scopes && s < COUNT_OF(subnets); s++)
            scoped |= subnet_scoped_kinds(subnets[s], port) != 0;
        struct likeness likeness = likeness_of(workspace, port, scoped);
        if (set == NO_SET || !is_same(&likeness, &previous))
            set = set_for(&alike, &firsts, port, &likeness);
        previous = likeness;
        alike.set_of[i] = set;
    }
    map_clear(&firsts, NULL);
    subnet_free(subnets[0]);
    return alike;
}

void alike_free(struct alike *alike)
{
    vec_free(&alike->firsts);
    free(alike->set_of);
}
