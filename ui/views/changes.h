/* The Changes view: one list of the plan, the drift and the history, and the details of a row. */
#pragma once

#include "sm/push/operations.h"
#include "ui/view.h"

enum row_kind {
    ROW_HEADING,
    ROW_NOTE,
    ROW_EDIT,
    ROW_FILE,
    ROW_RELOAD,
    ROW_LOST,
    ROW_OFF_FILES,
    ROW_PUSH,
};

/* Its pointers are good for one frame, or one key. */
struct changes_row {
    enum row_kind kind;
    struct label text; /* of a heading or a note */
    const struct change_group *group;
    enum config_file file;
    const struct push_entry *entry;
    struct push_remains remains;
};

/* What a push of the history changed, once it has been looked at. */
struct opened_push {
    unsigned id;
    struct record record;
    struct change_groups groups;
    struct error problem;
};

void opened_push_free(struct opened_push *opened);
void changes_draw_details(struct session *session, const struct changes_row *row,
                          struct opened_push *opened, struct rect area);
enum role changes_state_role(const struct changes_row *row);
