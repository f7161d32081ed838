/* The one owner of what is wanted, in three stages:
 *
 *   saved    the files as they were last read or written
 *   applied  the files that the master goes by, and the pushed tables that `saved` does not give
 *   edited   the files with the operator's edits, and the tables that are staged on ports
 *
 * Only these functions change them, and all else is worked out from them and from port->live.
 * None of them waits. The three configs keep their addresses for the workspace's life. */
#pragma once

#include "qos/config.h"
#include "qos/workspace/plan.h"

struct workspace;

/* Takes over `files`. */
NEVER_NULL struct workspace *workspace_new(struct config *files);
void workspace_free(struct workspace *workspace);
/* Until then only the files can be edited. */
void workspace_attach(struct workspace *workspace, struct fabric *fabric);

/* ---- What it holds ---- */

struct fabric *workspace_fabric(const struct workspace *workspace);
const struct config *workspace_saved(const struct workspace *workspace);
const struct config *workspace_applied(const struct workspace *workspace);
const struct config *workspace_edited(const struct workspace *workspace);
/* Goes up with every change. */
uint64_t workspace_revision(const struct workspace *workspace);

/* Sets of files: those with edits that are not on disk; the rule files that are not in force; and
 * those that the operator has edited since the last push, if only to what they said already. */
unsigned workspace_unsaved_files(const struct workspace *workspace);
unsigned workspace_unpushed_files(const struct workspace *workspace);
unsigned workspace_touched_files(const struct workspace *workspace);

/* A port's staged tables, those that it holds already included. Good until the next change. */
struct override {
    struct port_tables value;
    struct port_tables base; /* what was live when each was staged, to tell a conflict */
    uint8_t by_files;        /* the kinds that an edit to the files staged */
    uint8_t saved;           /* the kinds whose edit has been saved ahead of its push */
};
const struct override *workspace_staged(const struct workspace *workspace, const struct port *port);

enum layer {
    LAYER_SAVED,      /* what the saved files give, whatever `qos` says */
    LAYER_EDITED,     /* the same for the edited files */
    LAYER_PUSHED,     /* what was pushed to it or to its type, and is not saved */
    LAYER_APPLIED,    /* that, over the saved files while they have QoS on */
    LAYER_AT_LINK_UP, /* what the embedded master gives it */
};
/* Replaces `tables` with a port's tables by that layer. */
void workspace_tables(struct workspace *workspace, enum layer layer, const struct port *port,
                      struct port_tables *tables);
/* Before a pass over many ports: looks at what the SL2VL rows say of the routing. */
void workspace_detect_routing(struct workspace *workspace);
/* The embedded master knows it, whichever engine the files name first; until it steps down. */
void workspace_set_routing(struct workspace *workspace, enum routing routing);
void workspace_unset_routing(struct workspace *workspace);

/* How a port stands, as sets of kinds. */
struct standing {
    unsigned pushed;    /* by this program, saved or not */
    unsigned lost;      /* of those, the ones that it no longer holds */
    unsigned unsaved;   /* of the rest, the ones that the saved files do not give */
    unsigned off_files; /* others, in which it differs from saved files that have QoS on */
    unsigned off_keys;  /* of those, the ones that no scope gives, so that OpenSM programs them */
};
struct standing workspace_standing(struct workspace *workspace, const struct port *port);

/* ---- The operator's edits ---- */

/* Fills in empty `tables` with what to stage on a port, fitted to it. */
typedef void table_source(void *context, const struct port *port, struct port_tables *tables);
void workspace_stage(struct workspace *workspace, const struct port_list *ports,
                     table_source *source, void *context);
/* Returns how many of the ports had a draft of those kinds. */
size_t workspace_unstage(struct workspace *workspace, const struct port_list *ports,
                         unsigned kinds);

/* Counts of ports. */
struct restaged {
    size_t staged;
    size_t replaced; /* they had an edit of their own to that table */
};
/* These change the files, and stage on each port the tables that the change gives it anew.
 * `file` is the one that the operator meant, should the edits be none. */
struct restaged workspace_edit(struct workspace *workspace, enum config_file file,
                               const struct edits *edits);
struct restaged workspace_set_text(struct workspace *workspace, enum config_file file,
                                   struct slice text);

/* The ports that carry traffic, in sets whose members are built alike, are reached by no scope,
 * and were pushed the same. Good until the fabric changes, or what is saved or applied. */
#define NO_SET UINT32_MAX
struct alike {
    struct port_list firsts; /* of each set */
    uint32_t *set_of;        /* by port index; NULL without a fabric */
};
/* The scopes of `other` count too. */
struct alike workspace_alike(struct workspace *workspace, const struct config *other);
void alike_free(struct alike *alike);
/* As workspace_set_text() for each file, and stages their tables on the ports that have strayed
 * too. `alike` was made with the scopes of `files`. */
struct restaged workspace_enforce(struct workspace *workspace, const struct config *files,
                                  const struct alike *alike);
/* " and staged on 80 ports", or nothing. */
struct label restaged_text(struct restaged counts);
/* Drops the edits to the files that are neither saved nor in force. False if there were none. */
bool workspace_revert_files(struct workspace *workspace);

/* `edited` as it is now, to come back to. */
NEVER_NULL struct snapshot *workspace_snapshot(const struct workspace *workspace);
/* Only its files. */
NEVER_NULL struct snapshot *workspace_snapshot_files(const struct workspace *workspace);
/* Takes NULL too. */
void snapshot_free(struct snapshot *snapshot);
void workspace_restore_ports(struct workspace *workspace, const struct snapshot *snapshot,
                             const struct port_list *ports);
/* As an edit, so only while nothing else has changed the edited files since. */
void workspace_restore_files(struct workspace *workspace, const struct snapshot *snapshot);

/* ---- Pushing and undoing ---- */

void workspace_plan(const struct workspace *workspace, struct plan *plan);
/* Once the plan's ports have been read: notes where their old tables came from, and fills in the
 * tables that the plan gives to whole types. */
void workspace_trace_plan(struct workspace *workspace, struct plan *plan,
                          struct type_changes *types);
/* The ports hold the plan's `after`. `by_files` is for tables that were taken from the files.
 * These two return whether an edit that is still staged would replace some of it. */
bool workspace_pushed(struct workspace *workspace, const struct plan *plan,
                      const struct type_changes *types, bool by_files);
/* The same for a reversed plan. `saved_since` says that the files may have taken its tables. */
bool workspace_undone(struct workspace *workspace, const struct plan *plan, bool saved_since);
/* Before that, for the tables of whole types. */
void workspace_undo_types(struct workspace *workspace, const struct type_changes *types,
                          bool saved_since);
/* Adds the way back for the ports that came up with such a table. */
void workspace_plan_heirs(struct workspace *workspace, const struct type_changes *types,
                          struct plan *heirs);
/* What was pushed to the port is no longer wanted. */
void workspace_forget(struct workspace *workspace, struct port *port, unsigned kinds);

/* ---- The files ---- */

/* Called between ports, so that keys are answered; all zeros for none. */
struct pause {
    void (*run)(void *context);
    void *context;
};
struct table_export {
    bool takes_live; /* also the live tables, where nothing else is wanted */
    struct pause pause;
    size_t keys, scopes; /* how many were written */
    bool qos_switched_on;
};
/* A copy of the edited files that gives each port its staged and pushed tables: the commonest of a
 * type as its key, and the others as scopes. Throw it away if anything changed in a pause. */
struct config *workspace_export(struct workspace *workspace, struct table_export *export,
                                struct error *error);
/* With no opensm.conf that takes the live tables unasked, which should then be read first. */
bool workspace_exports_live(const struct workspace *workspace);

/* `files` were made from `edited`, a copy of the edited ones, and those in `written` are on disk.
 */
void workspace_mark_saved(struct workspace *workspace, const struct config *edited,
                          const struct config *files, unsigned written);
/* A push or an undo has changed the disk. The edited files in `follow` change alike. These two
 * return false if a later edit of the same lines is in the way of that. */
bool workspace_mark_written(struct workspace *workspace, const struct config *before,
                            const struct config *after, unsigned follow);
/* The master goes by these files now. */
bool workspace_mark_applied(struct workspace *workspace, const struct config *files,
                            bool edited_follow);
/* Someone else's change on disk enters all three stages alike, and the unpushed edits to the files
 * go, with the tables that they staged. */
void workspace_reload(struct workspace *workspace, const struct config *disk);
/* The same, but the edits stay, and all that is on disk is applied unless a push has changed it.
 * False, changing nothing, if the edits are in the way. */
bool workspace_rebase(struct workspace *workspace, const struct config *disk);
/* Only the files of side_files.h, on which no table depends. */
void workspace_take_side_files(struct workspace *workspace, const struct config *disk);
