/* The model as JSON. What is not known is null. */
#include "qos/model/names.h"
#include "show.h"
#include "sm/master.h"

static json_t *number_if(bool known, json_int_t number)
{
    return known ? json_integer(number) : json_null();
}

static json_t *link_json(const struct port *port)
{
    bool up = port_carries_traffic(port), has_rate = up && port->rate.lanes && port->rate.speed;
    json_t *link = json_port(port);
    json_object_update_new(
        link, json_pack("{ss so? so ss so ss? so? so so so so?}", "type",
                        port_type_name(port_type_of(port)), "port_guid",
                        port->guid ? json_guid(port->guid) : NULL, "lid",
                        number_if(port->lid, port->lid), "state", link_state_name(port->state),
                        "width", number_if(has_rate, port->rate.lanes), "speed",
                        has_rate ? link_speed_name(port->rate.speed) : NULL, "gbps",
                        has_rate ? json_real(link_nominal_gbps(port->rate)) : NULL, "mtu",
                        number_if(up, port->mtu), "vls", number_if(up, port->vls), "vl_cap",
                        number_if(port->known, port->vl_cap), "peer",
                        port->peer ? json_port(port->peer) : NULL));
    return link;
}

static json_t *coordinates_json(const struct torus *torus, const struct node *node)
{
    struct torus_place place;
    return torus_place_of(torus, node, &place)
               ? json_pack("[iii]", place.at[0], place.at[1], place.at[2])
               : json_null();
}

static json_t *node_json(const struct node *node, const struct torus *torus)
{
    json_t *ports = json_array();
    node_each_port (port, node)
        json_array_append_new(ports, link_json(port));
    return json_pack("{ss so ss si ss? sb so so}", "name", node->name, "guid",
                     json_guid(node->guid), "type", show_node_type(node), "level", node->level,
                     "server", node->server, "stale", node->stale, "ports", ports, "coordinates",
                     coordinates_json(torus, node));
}

json_t *show_topology_json(struct session *session)
{
    const struct fabric *fabric = session->fabric;
    json_t *nodes = json_array();
    struct torus torus = show_torus(session);
    fabric_each_node (node, fabric) {
        json_array_append_new(nodes, node_json(node, &torus));
        lock_yield(&session->lock);
    }
    torus_free(&torus);
    const struct manager *other = session_other_master(session);
    const struct port *master = master_is_active(session->master) ? fabric->local
                                : other                           ? other->port
                                                                  : NULL;
    return json_pack("{sb sI sI sI so? so so}", "simulated", session->sim != NULL, "switches",
                     (json_int_t)fabric_count_nodes(fabric, NODE_SWITCH), "hosts",
                     (json_int_t)fabric_count_nodes(fabric, NODE_CA), "servers",
                     (json_int_t)fabric_count_servers(fabric), "master",
                     master ? json_port(master) : NULL, "nodes", nodes, "unanswered",
                     json_gaps(session));
}

static json_t *rows_json(const struct port *port, enum stage stage)
{
    json_t *rows = json_array();
    struct row_group group;
    for (unsigned next = 0; show_next_row_group(port, stage, &next, &group);) {
        json_t *inputs = json_array();
        for (unsigned input = 0; input < port_input_count(port); input++)
            if (group.has[input])
                json_array_append_new(inputs, json_integer(input));
        json_array_append_new(rows, json_pack("{so ss?}", "inputs", inputs, "vls",
                                              group.row ? sl2vl_format(group.row).text : NULL));
    }
    return rows;
}

static json_t *tables_json(const struct port *port, enum stage stage)
{
    const struct port_tables *tables = stage == STAGE_DRAFT ? &port->draft : &port->live;
    bool has_limit = tables->limit != LIMIT_UNKNOWN && port_has_table(port, TABLE_LIMIT);
    bool has_rows = stage == STAGE_LIVE || tables->rows || tables->every_row;
    return json_pack("{ss? ss? so so?}", "low", tables->low ? vlarb_format(tables->low).text : NULL,
                     "high", tables->high ? vlarb_format(tables->high).text : NULL, "limit",
                     number_if(has_limit, tables->limit), "sl2vl",
                     has_rows ? rows_json(port, stage) : NULL);
}

static json_t *pkeys_json(const struct pkey_table *table)
{
    json_t *keys = table ? json_array() : json_null();
    for (unsigned index = 0; table && index < table->count; index++)
        if (table->key[index])
            json_array_append_new(keys, json_pack("{si so sb}", "index", index, "pkey",
                                                  json_sprintf("0x%04x", table->key[index]), "full",
                                                  table->key[index] & PKEY_FULL));
    return keys;
}

static json_t *port_json(const struct port *port)
{
    json_t *json = link_json(port);
    json_object_update_new(json, tables_json(port, STAGE_LIVE));
    json_object_update_new(
        json,
        json_pack("{so so sb so?}", "low_cap", number_if(port->known, port->low_cap), "high_cap",
                  number_if(port->known, port->high_cap), "stale", port->node->stale, "draft",
                  tables_are_empty(&port->draft) ? NULL : tables_json(port, STAGE_DRAFT)));
    json_object_set_new(json, "pkeys", pkeys_json(port->pkeys));
    return json;
}

json_t *show_tables_json(struct session *session, const struct port_list *ports)
{
    json_t *list = json_array();
    vec_each (port, ports) {
        json_array_append_new(list, port_json(*port));
        lock_yield(&session->lock);
    }
    return json_pack("{so}", "ports", list);
}
