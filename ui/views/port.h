/* The parts of the Port view. */
#pragma once

#include "fabric.h"
#include "qos/workspace/draft.h"

/* Where an edit goes. */
enum reach {
    REACH_PORT,
    REACH_LINK,
    REACH_NODE,
    REACH_TYPE,
    REACH_ALL,
    REACHES,
};

struct edit_scope {
    enum reach reach;
    struct port_list ports; /* the port itself first */
    /* The edits that the others had before the scope took them in. These are good only while every
     * later edit has been this view's, which is while the workspace is at `revision`. */
    struct snapshot *before;
    uint64_t revision;
};

/* The value that the keys act on. */
struct cursor {
    enum table_kind table;
    unsigned sl, input; /* in SL2VL */
    int entry;          /* in a VLArb table; one past the last stands for a new one */
    bool on_vl;
};

/* Input ports whose SL2VL rows are the same, and so are shown once. */
struct row_groups {
    const struct sl2vl *row[FABRIC_MAX_PORTS + 1];
    uint8_t first_input[FABRIC_MAX_PORTS + 1];
    int group_of[FABRIC_MAX_PORTS + 1]; /* by input; -1 while unread */
    int count, unread;
};

/* A prediction, with what it was made from. */
struct forecast {
    struct arbitration tables;
    uint16_t busy, mtu;
    struct prediction prediction;
};

typedef bool typed_stager(struct console *console, const char *text, bool preview,
                          struct error *error);

struct port_state {
    struct port *port;
    struct cursor cursor;
    struct edit_scope scope;
    bool has_lone_input, all_busy, has_tree;
    unsigned lone_input; /* it has a row of its own, whatever the others hold */

    struct {
        typed_stager *stage;
        struct snapshot *before;
        struct error initial;
    } typing;
    struct forecast forecasts[STAGE_DRAFT + 1];
    struct topology_map map;
    int first_entry[TABLE_HIGH + 1];
    VEC(struct cursor_target {
        struct rect area;
        struct cursor cursor;
    })
    targets;
};

/* port.c: the view's state, following the console's port. */
struct port_state *port_state_of(struct console *console);
int port_limit(const struct port *port, enum stage stage);
/* The entries, and a line for adding one if there is room. */
int port_table_lines(const struct port *port, enum table_kind kind);
void port_group_rows(const struct port_state *view, struct row_groups *groups);

/* port_tables.c and port_shares.c */
int port_map_rows(const struct port_state *view);
void port_draw_map(struct port_state *view, struct rect area);
void port_draw_tables(struct port_state *view, struct rect area);
int port_share_rows(const struct session *session, const struct port *port);
/* Where the enhanced QoS policy overrules the draft's shares, to be freed; or NULL. */
char *port_cap_text(struct port_state *view, const struct session *session);
void port_draw_shares(struct port_state *view, const struct session *session, struct rect area);

/* Forgets what was saved; edits stay where they are. */
void scope_reset(struct edit_scope *scope);
/* Around each of the view's edits: gives the ports in reach. */
const struct port_list *scope_begin_edit(struct port_state *view,
                                         const struct workspace *workspace);
void scope_end_edit(struct port_state *view, const struct workspace *workspace);
/* "this port", "36 swe ports". */
struct label scope_text(const struct port_state *view);
void scope_widen(struct console *console, void *state);
/* False if it was this port already. */
bool scope_narrow(struct console *console, void *state);

/* port_edit.c */
extern const struct action port_actions[];
/* The table under the cursor, as drafted; false, with the reason, if it cannot be edited. */
bool port_edit_at_cursor(const struct port_state *view, struct edit *edit, struct error *error);
bool port_edit_or_say(struct console *console, struct edit *edit);
/* Stages on the whole scope or, for a preview, on this port alone. */
bool port_stage(struct console *console, struct edit *edit, bool preview, struct error *error);
/* Puts a value under the cursor in `edit`. */
void port_edit_set(const struct port_state *view, struct edit *edit, unsigned value);
unsigned port_edit_value(const struct port_state *view, const struct edit *edit);
unsigned port_edit_maximum(const struct port_state *view);
void port_add_entry(struct console *console, void *state);

/* port_typing.c */
void port_type_value(struct console *console, void *state);
void port_type_table(struct console *console, void *state);
void port_type_shares(struct console *console, void *state);
void port_type_input(struct console *console, void *state);
