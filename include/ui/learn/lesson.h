/* Lessons, as docs/teaching.md describes their files, and the course that they make. */
#pragma once

#include "sm/session/lock.h"
#include "ui/learn/measure.h"

enum {
    LESSON_VERSION = 1,
    LESSON_SIZE_LIMIT = 32 << 10,
    LESSON_ITEMS = 6, /* choices, and goals */
};

/* In the order of the file. */
enum lesson_part {
    PART_HEADER,
    PART_SETUP,
    PART_QUESTION,
    PART_PREDICTION,
    PART_ANSWER,
    PART_TASK,
    PART_HINT,
    PART_SOLUTION,
    PART_SUMMARY,
    PART_COUNT,
};

struct lesson_items {
    unsigned count;
    struct lesson_item {
        char *text;
        struct condition condition;
    } at[LESSON_ITEMS];
};

struct lesson {
    struct label name, title;
    struct label demo; /* the demo fabric that goes with it, or empty */
    bool plain;        /* the port is drawn with its flows and the wire alone */
    struct scene setup, solved;
    char *prose[PART_COUNT]; /* paragraphs parted by '\n', with the figures filled in; or NULL */
    struct lesson_items choices, goals;
    unsigned right_choice; /* the one whose condition holds */
    unsigned allowed;      /* bit n: the task may change scene_key n */
    VEC(char *) commands;  /* a solution to type at the prompt; only ever shown */
    bool done;
};

/* `path` names the file in errors, and gives the lesson its name. */
struct lesson *lesson_parse(const char *text, size_t length, const char *path, struct error *error);
void lesson_free(struct lesson *lesson);

/* Bit n: the scene has changed scene_key n, which the task does not allow. */
unsigned lesson_forbidden_changes(const struct lesson *lesson, const struct scene *scene);
bool lesson_is_solved(const struct lesson *lesson, const struct scene *scene,
                      const struct session *demo);
/* Its task is done in the demo, and not in the sandbox. */
bool lesson_is_live(const struct lesson *lesson);

struct course {
    struct lesson **at;
    size_t count, capacity;
};

/* The built-in lessons, then those of $XDG_CONFIG_HOME/ibqos/lessons. A bad file is left out and
 * gives false; the error is that of the first. */
bool course_load(struct course *course, struct error *error);
/* By number or name. A path is read afresh and joins the course, in place of a lesson of the same
 * name, which is freed. Returns its index, or -1. `lock` is let go for the reading. */
int course_find(struct course *course, const char *wanted, struct lock *lock, struct error *error);
void course_free(struct course *course);
