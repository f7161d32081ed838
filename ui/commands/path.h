/* What `path` has found out, for its two ways of printing it. */
#pragma once

#include "sm/monitor.h"
#include "sm/session/trace.h"
#include "ui/command.h"

struct path_report {
    const struct config *config;
    const struct subnet *subnet;
    struct path_request request;
    struct path_answer answer;
    const struct walk *walk; /* NULL from the files alone */
    enum low_turn low_turn;
    /* The SL that packets carry: the answer's, or the SA's where the routing engine picks it.
     * -1 if there is none or it is not known. */
    int carried_sl;
    bool unsaved; /* the files have edits */
    struct sa_path sa;
    const struct monitor *monitor; /* NULL if the hops were not measured */
};

void path_print(FILE *out, const struct path_report *report);
json_t *path_json(const struct path_report *report);
/* Says so if the running SA disagrees, or does not answer. */
void path_print_sa(FILE *out, const struct path_report *report);
/* Its answer, or null; a disagreement goes into `notes` too. */
json_t *path_sa_json(const struct path_report *report, json_t *notes);
