/* "Why did nothing change?": what a port's counters say about whether arbitration is at work. */
#pragma once

#include "sm/monitor.h"

enum {
    MOST_REASONS = 10
};

struct explanation {
    size_t count; /* at least one, and the weightiest first */
    struct reason {
        const char *id; /* "link-not-full" */
        enum severity severity;
        char text[400];
    } reason[MOST_REASONS];
};

void monitor_explain(const struct monitor *monitor, const struct port *port,
                     struct explanation *explanation);
/* The same, and it follows the forwarding tables to a bottleneck elsewhere. Waits. */
void monitor_explain_by_routes(struct monitor *monitor, const struct port *port,
                               struct progress *progress, struct explanation *explanation);
