/* The two forms in which `show` gives the model. They let other threads in as they go. */
#pragma once

#include "qos/torus.h"
#include "ui/command.h"

/* "host", "switch", "router". */
const char *show_node_type(const struct node *node);

/* To be freed. It places no switch unless the files describe a torus. */
struct torus show_torus(const struct session *session);

/* Ports that are alike in all that is shown are printed once. */
void show_print_tables(struct session *session, FILE *out, const struct port_list *ports);

json_t *show_topology_json(struct session *session);
json_t *show_tables_json(struct session *session, const struct port_list *ports);

/* A port's inputs that share one SL2VL row, which is NULL for those not read. */
struct row_group {
    const struct sl2vl *row;
    bool has[FABRIC_MAX_PORTS + 1];
};

/* Gives each group in turn; start with *next at 0. */
bool show_next_row_group(const struct port *port, enum stage stage, unsigned *next,
                         struct row_group *group);
