/* What is wrong with the fabric itself: links lost or degraded, and the master SM's state.
 * Nothing here waits. A live session keeps it fresh; any other rediscovers and calls
 * read_managers() first. */
#pragma once

#include "sm/session.h"

enum link_fault_kind {
    LINK_LOST,     /* seen up in this session, and down now */
    LINK_DEGRADED, /* slower than it has been, than its like (rule slow-link), or than its ends */
};

/* A cable, listed once. */
struct link_fault {
    enum link_fault_kind kind;
    struct port *port; /* a switch's end, if it has one that is still there */
    struct port *peer; /* where it led when last up; that node may be absent now */
    double since;      /* when it was found lost */
    struct link_rate usual;
};

struct link_faults {
    VEC(struct link_fault) links; /* the lost ones first, and of those the newest */
    size_t lost, degraded;
};

/* Good until the next wait. It costs nothing unless the topology has changed. */
NEVER_NULL const struct link_faults *health_links(struct session *session);

enum master_presence {
    MASTER_UNKNOWN, /* nobody has been asked yet, or it is a recording */
    MASTER_OURS,
    MASTER_OTHER,
    MASTER_STANDBY, /* another is master, and we stand by */
    MASTER_SILENT,  /* the port that the fabric knows as its master's claims an SM, and is mute */
    MASTER_NONE,
};

struct master_health {
    enum master_presence presence;
    struct port *port; /* the master's or, if it is lost, the last one's; may be NULL */
};

struct master_health health_master(const struct session *session);
/* Silent, or none. */
bool health_master_is_lost(struct master_health master);
/* "master SM is node01", "no master SM seen". */
struct label health_master_text(struct master_health master);

/* For the session: logs the links and the master that have come or gone since the last call. */
void health_update(struct session *session);
/* For a replay that goes back: what has been seen and logged so far has not happened yet. */
void health_forget(struct session *session);
void health_free(struct health *health);
