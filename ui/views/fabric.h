/* The parts of the Fabric view. The Port view shows and searches the same tree. */
#pragma once

#include "names.h"
#include "qos/torus.h"
#include "ui/view.h"

enum {
    TREE_LEVELS = UINT8_MAX + 1
};

struct tree_row {
    enum tree_row_kind {
        TREE_LEVEL,
        TREE_SERVER, /* only for one with several adapters */
        TREE_NODE,
        TREE_PORT,
    } kind;
    struct node *node; /* for a level or a server, its first */
    struct port *port;
};

/* All zeros to begin. */
struct tree {
    VEC(struct node *) nodes; /* the highest level first, then by name; no aggregation nodes */
    uint64_t revision;
    int name_columns, least_name_columns; /* of the longest name, whole and abridged */
    int servers, adapters_in_servers;
    struct span_of_level {
        int first, count;
        bool open;
    } levels[TREE_LEVELS];
    VEC(struct folds {
        bool node_open;
        bool server_open;
    })
    folds; /* by node index */
    VEC(struct tree_row) rows;
    struct list list;
    bool wants_centring;

    struct port *followed;            /* the console's port, as the selection last knew it */
    struct node *revealed[TREE_PORT]; /* by kind of row: opened only to show that port */
    struct port *origin;              /* where a search began */
    struct label wanted;
};

struct tree *fabric_view_tree(struct console *console);

/* Catches up with the fabric and with the console's port. */
void node_tree_update(struct tree *tree, struct console *console);
void node_tree_draw(struct tree *tree, struct console *console, struct rect area);
void node_tree_move(struct tree *tree, struct console *console, enum motion motion);
bool node_tree_click(struct tree *tree, struct console *console, int x, int y);
/* The width at which no name is cut, within these bounds. */
int node_tree_width(const struct tree *tree, int least, int most);
bool node_tree_is_open(const struct tree *tree, struct tree_row row);
struct tree_row node_tree_selection(const struct tree *tree);
void node_tree_toggle(struct tree *tree);
void node_tree_close_all(struct tree *tree);
void node_tree_free(struct tree *tree);
/* Where the node is in tree->nodes, or -1. */
int node_tree_place_of(const struct tree *tree, const struct node *node);
/* "spines", "leaves", "hosts". */
struct label node_tree_level_name(const struct tree *tree, unsigned level);

/* The port that stands for a node: its first with a cable. */
struct port *node_main_port(const struct node *node);
/* Its link has a cable, or says that it is up, and yet cannot carry traffic. */
bool port_is_troubled(const struct port *port);

/* Actions, for any view. */
void find_start(struct console *console, void *state);
void find_next(struct console *console, void *state);
void find_previous(struct console *console, void *state);
void find_down_port(struct console *console, void *state);
void find_busiest_port(struct console *console, void *state);
void follow_cable(struct console *console, void *state);

/* The levels around the console's port, and what a click on each part selects. */
struct topology_map {
    VEC(struct map_target {
        struct rect area;
        struct port *port;
    })
    targets;
};

int topology_height(bool roomy);
/* The port that a click there stands for, or NULL. */
struct port *topology_port_at(const struct topology_map *map, int x, int y);
void topology_draw(struct topology_map *map, const struct tree *tree, struct console *console,
                   struct rect area);

enum grid_axis {
    GRID_ACROSS,
    GRID_DOWN,
    GRID_PLANES,
};

/* A torus, a plane at a time. All zeros to begin. */
struct grid {
    struct torus torus;
    struct error fault; /* why not every switch has a place, or empty */
    uint64_t topology_revision, config_revision;
    int axis[TORUS_DIMENSIONS];        /* the dimension of each enum grid_axis */
    struct torus_place cursor, corner; /* `corner` is the first in sight */
    struct port *followed;             /* the console's port, as the cursor last knew it */
    VEC(struct grid_cell {
        struct rect area;
        struct torus_place place;
    })
    cells;
};

/* Catches up with the fabric and with the console's port. False unless the files describe a torus;
 * the others may be called only after true. */
bool grid_update(struct grid *grid, struct console *console);
void grid_draw(struct grid *grid, const struct tree *tree, struct console *console,
               struct rect area);
/* The paging motions change the plane. */
void grid_move(struct grid *grid, struct console *console, enum motion motion);
/* Cuts the planes across another dimension. */
void grid_turn(struct grid *grid);
bool grid_has_planes(const struct grid *grid);
/* True if the click was on what is selected already. */
bool grid_click(struct grid *grid, struct console *console, int x, int y);
void grid_free(struct grid *grid);
