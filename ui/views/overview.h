/* The parts of the Overview. */
#pragma once

#include "fabric.h"
#include "sm/session/health.h"
#include "waiting.h"

enum measure {
    MEASURE_LOAD,
    MEASURE_STALL,
    MEASURE_ERRORS,
    MEASURES,
};

/* The worse of two ports is that of the higher grade, so an unknown is never hidden by idle ones.
 */
enum grade {
    GRADE_IDLE,
    GRADE_UNKNOWN,
    GRADE_TICKS, /* it waits, and its tick is not known */
    GRADE_LOW,
    GRADE_MIDDLE,
    GRADE_HIGH,
    GRADE_TOP,
    GRADES,
};

/* The worst of some ports, by one measure. */
struct heat {
    struct port *port; /* NULL if none has an active link */
    float value;
    enum grade grade;
};

/* What the ports that face hosts send to them, in bits a second. */
struct throughput {
    double vl[DATA_VLS], unknown_vl, total;
    size_t ports, unmeasured;
    const struct port *typical; /* whose SL2VL names the classes */
    bool maps_differ;
};

/* The counters of the whole fabric, gathered a slice a frame. All zeros to begin. */
struct digest {
    VEC(struct switch_heat { struct heat by[MEASURES]; }) switches; /* by node index */
    struct throughput throughput, partial;
    size_t next_node; /* 0 between passes */
    uint64_t revision;
    double began;
};

/* overview_digest.c */
void digest_step(struct digest *digest, const struct session *session);
struct heat digest_heat(const struct digest *digest, const struct node *node, enum measure measure);
/* Of both directions, if a host is at the other end. */
struct heat heat_of_link(const struct monitor *monitor, struct port *port, enum measure measure);
struct heat heat_worse(struct heat a, struct heat b);
/* Where the grade above `grade` begins, from GRADE_LOW to GRADE_HIGH. */
double heat_bound(enum measure measure, enum grade grade);

/* Something on the screen that can be selected and opened. */
struct place {
    enum place_kind {
        PLACE_NONE,
        PLACE_SWITCH,
        PLACE_TREE,
        PLACE_UNEXPLAINED,
        PLACE_MASTER,
        PLACE_DRIFT,
        PLACE_LINK,
        PLACE_ALL_LINKS,
        PLACE_EVENT,
    } kind;
    size_t id; /* tells it from the others of its kind, from frame to frame */
    struct port *port;
    struct rect area;
};

struct tree_page {
    struct port *root;
    struct list list;
    struct port *selected;
    /* All its victims since the page was opened, to show what has become of them. */
    struct port_list victims;
    struct map victims_by_port; /* what each received at first */
};

struct overview {
    enum overview_page {
        OVERVIEW_WALL,
        OVERVIEW_TREE,
        OVERVIEW_LINKS,
    } page;
    enum measure measure;
    struct digest digest;
    VEC(struct place) places; /* as last drawn */
    struct place selection;
    bool has_moved; /* until then the selection follows the worst tree */
    struct tree_page tree;
    struct list links;
};

/* Notes a place at the pen, `width` columns wide, and says whether it is the selected one. */
bool overview_place(struct overview *view, const struct pen *pen, int width, struct place place);

/* overview_map.c. It takes what it needs from the top of `area`, but `most_rows` at most. */
void heat_map_draw(struct overview *view, struct console *console, struct rect *area,
                   int most_rows);

/* overview_panels.c. The rows that a panel would fill include its heading. */
int congestion_panel_rows(const struct session *session, int width, bool with_advice);
void congestion_panel_draw(struct overview *view, const struct session *session, struct rect area);
int throughput_panel_rows(const struct throughput *throughput);
void throughput_panel_draw(const struct throughput *throughput, const struct session *session,
                           struct rect area);
int health_panel_rows(struct session *session);
void health_panel_draw(struct overview *view, struct session *session, struct rect area);
void events_panel_draw(struct overview *view, struct console *console, struct rect area);
void links_page_draw(struct list *list, struct session *session, struct rect area);

/* overview_tree.c */
void tree_page_open(struct tree_page *page, struct port *root);
void tree_page_free(struct tree_page *page);
/* NULL once the tree has gone. */
const struct congestion_tree *tree_page_tree(const struct tree_page *page,
                                             const struct session *session);
/* To the next worse or milder tree. */
void tree_page_turn(struct tree_page *page, const struct session *session, int step);
void tree_page_draw(struct tree_page *page, struct console *console, struct rect area);
