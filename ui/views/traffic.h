/* The parts of the Traffic view. */
#pragma once

#include "sm/monitor.h"
#include "sm/monitor/replay.h"
#include "ui/view.h"

/* The port's rates over time, one strip a VL, with its figures, pushes and marks. */
void traffic_draw_chart(struct console *console, const struct port *port, struct rect area);

/* The same, of any series and at `step` seconds a column. */
void chart_draw(struct session *session, const struct port *port, enum series series, double step,
                struct rect area);

/* traffic_pages.c */
void traffic_draw_replay_line(const struct replay_position *position, struct rect area);
void traffic_draw_heading(const struct console *console, struct rect area);
void traffic_draw_chart_page(struct session *session, const struct port *port, enum series series,
                             double step, struct rect area);
/* Leaves out the newest `*skipped` pushes, and lowers that number if there are not so many. */
void traffic_draw_pushes_page(const struct console *console, int *skipped, struct rect area);
void traffic_draw_why_page(const struct session *session, const struct port *port,
                           struct rect area);

enum rank_order {
    RANK_BY_LOAD,
    RANK_BY_WAITING,
    RANK_BY_ERRORS,
    RANK_ORDERS,
};

struct ranked {
    struct port *port;
    bool pinned;
    double key;
};

/* The fabric's ports, the pinned and then the worst first. All zeros to begin. */
struct ranking {
    enum rank_order order;
    struct label filter;
    struct list list;

    VEC(struct ranked) rows;
    size_t matching;
    bool current; /* clear it after changing the order, the filter or a pin */
    uint64_t revision;
    double ranked_at;
    const struct port
        *chosen; /* in this list, which scrolls to no other; NULL puts it at its top */
};

/* The console's port is the selected row. */
void ranking_draw(struct console *console, struct ranking *ranking, struct rect area);
void ranking_move(struct console *console, struct ranking *ranking, enum motion motion);
/* False if the click was not on a row. */
bool ranking_click(struct console *console, struct ranking *ranking, int x, int y);
/* Makes the first row the console's port. */
void ranking_select_first(struct console *console, struct ranking *ranking);
void ranking_free(struct ranking *ranking);

/* Whether a lane's counter is saturated, so that only the port's total is known. */
bool traffic_is_stuck(const struct traffic *traffic);
