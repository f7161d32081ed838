/* What people are shown of a node's name. Machines get node->name, whole. */
#pragma once

#include "qos/model/fabric.h"

/* The short name, and the node's address if another shares it: "leaf01", "ConnectX7 lid:12". */
struct label node_label(const struct node *node);
/* The same less its first `cuts` words that tell it from no other node: "…dgx-04-c01 mlx5_5". */
struct label node_abridged(const struct node *node, unsigned cuts, const char *ellipsis);
/* Likewise, but only an adapter's server, or another node's short name. */
struct label node_stem(const struct node *node, unsigned cuts, const char *ellipsis);
/* What follows the server in an adapter's name, "mlx5_0"; it may be empty. */
const char *node_device(const struct node *node);
/* "lid:12", or without a LID of its own the GUID. Either is a TARGET. */
struct label node_address(const struct node *node);

/* An adapter whose name tells no server counts as one. */
size_t fabric_count_servers(const struct fabric *fabric);
/* For an adapter: whether it is the part of a switch that does SHARP's reductions. */
bool is_aggregation_node(unsigned device_id, const char *description);

/* A copy without "MF0;", the model or the vendor. */
NEVER_NULL char *name_shortened(const char *name);
/* Part of fabric_index(); call it alone after renaming nodes. */
void fabric_index_names(struct fabric *fabric);
