/* What the files of the judge share. */
#pragma once

#include "support/sequence_judge.h"

#include <jansson.h>

static const struct label nothing;

/* ---- rules.c ---- */

void expect_rule(struct judge *judge, bool holds, const char *rule);
void expect_cell(struct judge *judge, const struct cells *actual, const struct cells *wanted,
                 unsigned cell, const char *rule);
bool has_moved(const struct judge *judge, unsigned cell);
bool is_as_filed(const struct look *look, unsigned cell);
bool is_dropped(const struct judge *judge, unsigned cell);
/* Whenever the SM reads the policy, the SA follows it, whoever wrote it. */
void expect_live(struct judge *judge, const struct cells *wanted, unsigned cell, const char *rule);
void expect_no_change(struct judge *judge, const char *rule);
void expect_only_policy_written(struct judge *judge, bool edits_policy);
void expect_their_lines(struct judge *judge);

/* ---- memory.c ---- */

void look_again(struct judge *judge);
void loosen_cell(struct judge *judge, unsigned cell);
void doubt_draft(struct judge *judge, unsigned cell);
void drop_draft(struct judge *judge);
void disturb_pushes(struct judge *judge, unsigned from, bool ports, bool files);
/* For what moved by no push or undo. */
void note_drift(struct judge *judge);
/* For files that changed by no push or save. */
void move_base(struct judge *judge);
bool judged_is_live(const struct judged_push *push);
void note_push(struct judge *judge, unsigned number, bool is_apply);
void note_undone(struct judge *judge, unsigned number);

/* ---- commands.c ---- */

void after_undo(struct judge *judge, unsigned number);
json_t *json_of(const struct sequence_reply *reply);
unsigned number_in(const json_t *object, const char *key);
const char *text_in(const json_t *object, const char *key);
struct sequence_reply run_and_tell(struct judge *judge, const char *line);

/* ---- reports.c ---- */

struct label history_state(struct judge *judge, unsigned number);

/* ---- events.c ---- */

/* OpenSM ignores scopes. */
void expect_fresh_start(struct judge *judge);
