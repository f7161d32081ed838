/* Plays one step at a time, and keeps what a user who has read the manual would expect. Where the
 * manual leaves the outcome open, it expects nothing. */
#pragma once

#include "support/sequence_look.h"

#include <stdio.h>

enum {
    JUDGE_PUSHES = 64
};

struct judged_push {
    const char *state; /* in the history; NULL where it cannot be told */
    bool own[CELLS];   /* what it changed */
    struct cells before, after;
    struct look base; /* its files are those before it, and before the saves that led up to it */
    bool edits_policy;
    bool is_saved_back;                    /* a save after its undo writes the restored tables */
    bool ports_disturbed, files_disturbed; /* since, by more than later pushes and saves */
};

struct their_line {
    enum config_file file;
    struct label text;
};

struct judge {
    struct world *world;
    FILE *story; /* the steps so far, and the first rule that was broken */
    bool failed;
    struct look start, old, now; /* `old` is before the latest step */

    /* Of this run of ibqos. */
    struct cells draft;
    struct cells unsaved;          /* pushed, and owed to the next save */
    struct cells held;             /* pushed, and not replaced since */
    bool loose[CELLS];             /* it may be in the draft, with any value */
    bool touched[CELLS];           /* a save may have something to say of it */
    bool edits_policy, edits_keys; /* not pushed; not saved */
    bool stale;                    /* others have edited the files since they were read */

    struct judged_push pushes[JUDGE_PUSHES]; /* by number */
    unsigned last_push, trial;
    struct look base; /* for the next push */
    bool base_has_saves, base_is_unsure;
    bool disturbed, has_saved, others_edited; /* ever */

    VEC(struct their_line) their_lines;
    struct label their_key; /* a line of opensm.conf, which a save may replace */
    struct cells their_sls; /* of rules that they have changed, until we edit those */
};

/* Writes the first files and opens the world. */
struct judge *judge_open(struct world *world, FILE *story);
void judge_close(struct judge *judge);

/* Runs a command line and judges what it did. Returns whether it succeeded. */
bool judge_run(struct judge *judge, const char *format, ...) PRINTF_LIKE(2);
/* After an edit has succeeded. A NULL value is one that cannot be foreseen. */
void judge_stage(struct judge *judge, unsigned cell, const char *value);
/* Compares `diff` and `history` with the truth. */
void judge_reports(struct judge *judge);

void judge_flap(struct judge *judge, const char *host);
void judge_restart_ibqos(struct judge *judge);
void judge_restart_sm(struct judge *judge);
void judge_hang_up_sm(struct judge *judge);
void judge_lapse(struct judge *judge);
/* Someone else writes `line` over the one that starts with `start`, or else before the one that
 * starts with `next`, or else at the end. Both may be NULL. */
void judge_their_edit(struct judge *judge, enum config_file file, const char *line,
                      const char *start, const char *next);
/* Undoes everything, then rolls back the first push. */
void judge_finish(struct judge *judge);
