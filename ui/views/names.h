/* Names for columns that may be too narrow. What is left tells a node from every other. */
#pragma once

#include "qos/model/names.h"
#include "ui/draw.h"

/* Spare words go first. If that is not enough, the node's address stands for the rest. */
struct label node_fitted(const struct node *node, int columns);
/* The port number is never cut. */
struct label port_fitted(const struct port *port, int columns);
struct label server_fitted(const struct node *adapter, int columns);
/* What the name needs without its spare words. */
int node_least_columns(const struct node *node);

/* Both ends of a link, for `columns` in all; `far` begins with the arrow, or is empty. */
struct link_names {
    struct label near, far;
};

struct link_names link_fitted(const struct port *port, int columns);
