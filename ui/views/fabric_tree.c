/* The tree of levels, servers, nodes and ports, and its selection. */
#include "fabric.h"

#include <sys/param.h>

struct port *node_main_port(const struct node *node)
{
    node_each_port (port, node) {
        if (port->peer)
            return port;
    }
    return node->ports + !!node->port_count;
}

int node_tree_place_of(const struct tree *tree, const struct node *node)
{
    struct node **found = tree->nodes.count ? bsearch(&node, tree->nodes.at, tree->nodes.count,
                                                      sizeof node, node_compare)
                                            : NULL;
    return found ? (int)(found - tree->nodes.at) : -1;
}

struct label node_tree_level_name(const struct tree *tree, unsigned level)
{
    static const char *const names[] = {"hosts", "leaves", "spines", "cores"};
    unsigned top = tree->nodes.count ? tree->nodes.at[0]->level : 0;
    if (level && top == 1)
        return label_printf("switches");
    return level && (top >= COUNT_OF(names) || level > top) ? label_printf("level %u", level)
                                                            : label_printf("%s", names[level]);
}

struct tree_row node_tree_selection(const struct tree *tree)
{
    return tree->rows.count ? tree->rows.at[tree->list.selected] : (struct tree_row){0};
}

static bool is_in_server_row(const struct node *node)
{
    return node->server_size > 1;
}

static bool share_server(const struct node *a, const struct node *b)
{
    return a->server && b->server && !strcmp(a->server, b->server);
}

static struct node *first_of_server(const struct tree *tree, struct node *node)
{
    int place = node_tree_place_of(tree, node);
    while (place > 0 && share_server(tree->nodes.at[place - 1], node))
        place--;
    return place < 0 ? node : tree->nodes.at[place];
}

/* Whether the row is the wanted one, or one that holds it. */
static bool leads_to(const struct tree_row *row, struct tree_row wanted)
{
    if (row->kind > wanted.kind)
        return false;
    if (row->kind == TREE_LEVEL)
        return row->node->level == wanted.node->level;
    if (row->kind == TREE_SERVER)
        return share_server(row->node, wanted.node);
    return row->node == wanted.node && (!row->port || row->port == wanted.port);
}

/* Selects the row, or the nearest one above it in the tree that is not folded away. */
static void select_row(struct tree *tree, struct tree_row wanted)
{
    for (size_t i = 0; wanted.node && i < tree->rows.count; i++)
        if (leads_to(&tree->rows.at[i], wanted))
            tree->list.selected = (int)i;
}

static void add_node_rows(struct tree *tree, struct node *node)
{
    *vec_add(&tree->rows) = (struct tree_row){TREE_NODE, node};
    if (!tree->folds.at[node->index].node_open)
        return;
    node_each_port (port, node) {
        if (port->number || node->sw.enhanced_port0)
            *vec_add(&tree->rows) = (struct tree_row){TREE_PORT, node, port};
    }
}

static void list_rows(struct tree *tree, struct tree_row selection)
{
    const struct node *server = NULL;
    tree->rows.count = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct node *node = tree->nodes.at[i];
        if (tree->levels[node->level].first == (int)i)
            *vec_add(&tree->rows) = (struct tree_row){TREE_LEVEL, node};
        if (!tree->levels[node->level].open)
            continue;
        if (!is_in_server_row(node)) {
            server = NULL;
        } else if (!server || !share_server(server, node)) {
            *vec_add(&tree->rows) = (struct tree_row){TREE_SERVER, node};
            server = node;
        }
        if (!server || tree->folds.at[server->index].server_open)
            add_node_rows(tree, node);
    }
    list_layout(&tree->list, (int)tree->rows.count, tree->list.area);
    select_row(tree, selection);
}

static void measure_names(struct tree *tree)
{
    tree->name_columns = tree->least_name_columns = tree->servers = tree->adapters_in_servers = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = tree->nodes.at[i];
        int columns = text_columns(node_label(node).text);
        tree->name_columns = MAX(columns, tree->name_columns);
        if (columns > tree->least_name_columns)
            tree->least_name_columns = MAX(node_least_columns(node), tree->least_name_columns);
        tree->adapters_in_servers += node->server != NULL;
        tree->servers += node->server && !(i && share_server(tree->nodes.at[i - 1], node));
    }
}

static void sort_nodes(struct tree *tree, const struct fabric *fabric)
{
    for (int level = 0; level < TREE_LEVELS; level++)
        tree->levels[level] = (struct span_of_level){
            .open = tree->nodes.count ? tree->levels[level].open : level > 0};
    tree->revision = fabric->topology_revision;
    tree->nodes.count = 0;
    fabric_each_node (node, fabric)
        if (!node->aggregation)
            *vec_add(&tree->nodes) = node;
    if (tree->nodes.count)
        qsort(tree->nodes.at, tree->nodes.count, sizeof *tree->nodes.at, node_compare);
    for (int i = (int)tree->nodes.count; i--;) {
        tree->levels[tree->nodes.at[i]->level].first = i;
        tree->levels[tree->nodes.at[i]->level].count++;
    }
    while (tree->folds.count < fabric->nodes.count)
        *vec_add(&tree->folds) = (struct folds){0};
    measure_names(tree);
}

/* NULL on a port, which holds nothing. */
static bool *open_flag(struct tree *tree, struct tree_row row)
{
    if (row.kind == TREE_PORT || !row.node)
        return NULL;
    if (row.kind == TREE_SERVER)
        return &tree->folds.at[first_of_server(tree, row.node)->index].server_open;
    return row.kind == TREE_LEVEL ? &tree->levels[row.node->level].open
                                  : &tree->folds.at[row.node->index].node_open;
}

bool node_tree_is_open(const struct tree *tree, struct tree_row row)
{
    struct folds folds = tree->folds.at[row.node->index];
    return row.kind == TREE_LEVEL    ? tree->levels[row.node->level].open
           : row.kind == TREE_SERVER ? folds.server_open
                                     : folds.node_open;
}

/* Opens the node's row of that kind, and closes the one that was last opened so. */
static void open_for_now(struct tree *tree, enum tree_row_kind kind, struct node *node)
{
    struct node **revealed = &tree->revealed[kind];
    if (*revealed)
        *open_flag(tree, (struct tree_row){kind, *revealed}) = false;
    bool *open = open_flag(tree, (struct tree_row){kind, node});
    *revealed = *open ? NULL : node;
    *open = true;
}

static void reveal(struct tree *tree, struct port *port)
{
    tree->followed = port;
    if (port->node->aggregation && port->peer)
        port = port->peer;
    open_for_now(tree, TREE_SERVER, port->node);
    open_for_now(tree, TREE_NODE, port->node);
    tree->levels[port->node->level].open = true;
    list_rows(tree, (struct tree_row){TREE_PORT, port->node, port});
    tree->wants_centring = true;
}

void node_tree_update(struct tree *tree, struct console *console)
{
    const struct fabric *fabric = console_session(console)->fabric;
    if (tree->revision != fabric->topology_revision || tree->folds.count < fabric->nodes.count) {
        sort_nodes(tree, fabric);
        list_rows(tree, node_tree_selection(tree));
    }
    if (tree->followed != console_port(console))
        reveal(tree, console_port(console));
}

static void take_selection(struct tree *tree, struct console *console)
{
    struct tree_row row = node_tree_selection(tree);
    if (row.port)
        tree->followed = row.port;
    else if (row.node && row.kind != TREE_LEVEL && row.node != tree->followed->node)
        tree->followed = node_main_port(row.node);
    console_select_port(console, tree->followed);
}

void node_tree_toggle(struct tree *tree)
{
    struct tree_row row = node_tree_selection(tree);
    bool *open = open_flag(tree, (struct tree_row){row.port ? TREE_NODE : row.kind, row.node});
    if (open)
        *open = !*open;
    memset(tree->revealed, 0, sizeof tree->revealed);
    list_rows(tree, row);
}

void node_tree_close_all(struct tree *tree)
{
    vec_each (folds, &tree->folds)
        *folds = (struct folds){0};
    tree->levels[0].open = false;
    list_rows(tree, node_tree_selection(tree));
}

void node_tree_move(struct tree *tree, struct console *console, enum motion motion)
{
    struct tree_row row = node_tree_selection(tree);
    const bool *open = open_flag(tree, row);
    if (open && motion == (*open ? MOTION_LEFT : MOTION_RIGHT))
        node_tree_toggle(tree);
    else if (motion == MOTION_LEFT)
        select_row(tree, (struct tree_row){row.kind - (row.kind != TREE_LEVEL), row.node});
    else
        list_move(&tree->list, open && motion == MOTION_RIGHT ? MOTION_DOWN : motion);
    take_selection(tree, console);
}

bool node_tree_click(struct tree *tree, struct console *console, int x, int y)
{
    if (!list_click(&tree->list, x, y))
        return false;
    take_selection(tree, console);
    if (!node_tree_selection(tree).port)
        node_tree_toggle(tree);
    return true;
}

void node_tree_free(struct tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->folds);
    vec_free(&tree->rows);
}
