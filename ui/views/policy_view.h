/* What the files of the Policy view share, and what the Checks view takes from them. */
#pragma once

#include "qos/check.h"
#include "qos/config/outline.h"
#include "sm/session/review.h"
#include "ui/view.h"

/* The list has a section for each kind of item, after one for findings that are on no item and one
 * for the traffic classes. */
enum {
    SECTION_STRAY = -2,
    SECTION_CLASSES = -1,
    HEADING_ROW = -1,
};

struct policy_cursor {
    int section; /* an enum item_kind, or one of those */
    int index;   /* or HEADING_ROW */
};

/* What the text being typed would come to. */
struct policy_preview {
    bool open, adding;
    uint64_t initial;  /* the hash of the text at first, which Esc brings back */
    uint64_t revision; /* of the config when the typing began */
    struct findings before, findings;
    struct error refusal;
};

/* The files as they were before an edit of the view's. */
struct policy_snapshot {
    struct snapshot *before;
    uint64_t revision; /* of the config: before the edit, and once it is kept, after it */
};

/* A cache, and the revisions at which it was made. */
struct policy_classes {
    struct classes list;
    struct class_share *least;
    uint64_t edits, ports;
    /* A large fabric takes several frames; `checker` is NULL between passes. */
    struct checker *checker;
    struct class_share *so_far;
    size_t next_port;
};

struct policy_state {
    bool placed; /* the cursor has been put on the first item */
    struct policy_cursor cursor;
    struct list list;
    VEC(const struct finding *) strays;
    uint64_t strays_revision; /* of the review */
    bool showing_queries;
    struct policy_preview preview;
    struct policy_snapshot snapshot;
    struct label what_if;
    struct policy_classes classes;
};

/* Opens the Policy view on what a finding is about. */
void policy_view_show(struct console *console, const struct finding *finding);

/* False on a heading or a stray finding. */
bool policy_selected_item(struct console *console, const struct policy_state *state,
                          struct item *item);
/* The selected row's findings in turn, the worst first; NULL past the last. */
const struct finding *policy_selected_finding(struct console *console, struct policy_state *state,
                                              size_t index);

extern const struct action policy_actions[];
void policy_change_item(struct console *console, void *opaque);
void policy_forget_edits(struct policy_state *state);
/* Lends a copy of the file, with its unsaved edits and without its secrets, to $EDITOR. Returns
 * what was left there, to be freed. */
char *policy_run_editor(struct console *console, enum config_file file, unsigned line,
                        size_t *length, struct error *error);

void policy_refresh_classes(struct console *console, struct policy_classes *known);
/* Takes a pass that is under way one step further. False once there is none. */
bool policy_count_shares(struct console *console, struct policy_classes *known);
void policy_forget_classes(struct policy_classes *known);
/* NULL in any other section. */
const struct traffic_class *policy_selected_class(struct console *console,
                                                  struct policy_state *state);
/* "lustre=35", for the selected class. */
struct label policy_class_step(struct console *console, struct policy_state *state,
                               const struct traffic_class *class, int direction);
void policy_draw_class_heading(struct console *console, struct pen *pen);
void policy_draw_class(struct console *console, struct pen *pen, const struct policy_classes *known,
                       size_t index);
void policy_draw_class_detail(struct console *console, struct policy_state *state, struct pen *pen);

void policy_draw_detail(struct console *console, struct policy_state *state, struct rect area,
                        bool with_source);
void policy_draw_queries(struct console *console, struct rect area);

enum {
    PLACE_COLUMNS = 20
};

/* "opensm.conf:4", "leaf1/P9", "36 ports". */
struct label finding_place(const struct finding *finding);
/* A finding's message and fix, wrapped. `fix_key` is the key that applies it, or NULL. */
void finding_draw(struct pen *pen, const struct finding *finding, const char *fix_key);
/* Lines of a file with their numbers, as many as there is room for; secrets are hidden. */
void finding_draw_source(struct pen *pen, const struct document *document, struct span lines);
/* Applies the fix and says how it went. */
void finding_apply(struct console *console, const struct finding *finding);
/* On the rule above the details: which rows are in sight, if not all are. */
void finding_draw_position(const struct list *list, struct rect detail);
#define FINDING_STEP_SECONDS 0.02
/* A view's `animate`: each frame takes the survey of a large fabric one step further. */
double finding_animate(struct console *console, void *state);
