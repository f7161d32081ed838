/* The tree of levels, nodes and ports, and its selection. */
#include "fabric.h"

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

/* Selects the row, or the nearest one above it in the tree that is not folded away. */
static void select_row(struct tree *tree, struct tree_row wanted)
{
    for (size_t i = 0; wanted.node && i < tree->rows.count; i++) {
        const struct tree_row *row = &tree->rows.at[i];
        if (row->is_title ? row->node->level == wanted.node->level
                          : !wanted.is_title && row->node == wanted.node &&
                                (!row->port || row->port == wanted.port))
            tree->list.selected = (int)i;
    }
}

static void add_node_rows(struct tree *tree, struct node *node)
{
    *vec_add(&tree->rows) = (struct tree_row){node};
    if (!tree->open.at[node->index])
        return;
    node_each_port (port, node) {
        if (port->number || node->sw.enhanced_port0)
            *vec_add(&tree->rows) = (struct tree_row){node, port};
    }
}

static void list_rows(struct tree *tree, struct tree_row selection)
{
    tree->rows.count = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct node *node = tree->nodes.at[i];
        if (tree->levels[node->level].first == (int)i)
            *vec_add(&tree->rows) = (struct tree_row){node, .is_title = true};
        if (tree->levels[node->level].open)
            add_node_rows(tree, node);
    }
    list_layout(&tree->list, (int)tree->rows.count, tree->list.area);
    select_row(tree, selection);
}

static void sort_nodes(struct tree *tree, const struct fabric *fabric)
{
    for (int level = 0; level < TREE_LEVELS; level++)
        tree->levels[level] = (struct span_of_level){
            .open = tree->nodes.count ? tree->levels[level].open : level > 0};
    tree->revision = fabric->topology_revision;
    tree->nodes.count = 0;
    fabric_each_node (node, fabric)
        *vec_add(&tree->nodes) = node;
    if (tree->nodes.count)
        qsort(tree->nodes.at, tree->nodes.count, sizeof *tree->nodes.at, node_compare);
    for (int i = (int)tree->nodes.count; i--;) {
        tree->levels[tree->nodes.at[i]->level].first = i;
        tree->levels[tree->nodes.at[i]->level].count++;
    }
    while (tree->open.count < fabric->nodes.count)
        *vec_add(&tree->open) = false;
}

static void reveal(struct tree *tree, struct port *port)
{
    if (tree->revealed)
        tree->open.at[tree->revealed->index] = false;
    tree->revealed = tree->open.at[port->node->index] ? NULL : port->node;
    tree->open.at[port->node->index] = tree->levels[port->node->level].open = true;
    tree->followed = port;
    list_rows(tree, (struct tree_row){port->node, port});
    tree->wants_centring = true;
}

void node_tree_update(struct tree *tree, struct console *console)
{
    const struct fabric *fabric = console_session(console)->fabric;
    if (tree->revision != fabric->topology_revision || tree->open.count < fabric->nodes.count) {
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
    else if (row.node && !row.is_title && row.node != tree->followed->node)
        tree->followed = node_main_port(row.node);
    console_select_port(console, tree->followed);
}

/* NULL on a port, which holds nothing. */
static bool *open_flag(struct tree *tree, struct tree_row row)
{
    if (row.port || !row.node)
        return NULL;
    return row.is_title ? &tree->levels[row.node->level].open : &tree->open.at[row.node->index];
}

void node_tree_toggle(struct tree *tree)
{
    struct tree_row row = node_tree_selection(tree);
    bool *open = open_flag(tree, (struct tree_row){row.node, NULL, row.is_title});
    if (open)
        *open = !*open;
    tree->revealed = NULL;
    list_rows(tree, row);
}

void node_tree_close_all(struct tree *tree)
{
    vec_each (open, &tree->open)
        *open = false;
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
        select_row(tree, (struct tree_row){row.node, NULL, !row.port});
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
    vec_free(&tree->open);
    vec_free(&tree->rows);
}
