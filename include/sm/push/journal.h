/* The journal: one file of the state folder, only ever appended to or replaced whole.
 * docs/pushing.md has its format. What a body means is left to record.h. */
#pragma once

#include "sm/push.h"
#include "sm/push/identity.h"

#include <sys/stat.h>

enum {
    JOURNAL_VERSION = 2,
    JOURNAL_ENTRIES = 200,         /* past twice as many, it is cut back to this */
    JOURNAL_KEPT_BYTES = 8 << 20,  /* the same */
    JOURNAL_SIZE_LIMIT = 64 << 20, /* what is read at all */
};

struct journal_entry {
    struct push_entry head;
    struct identity fabric;
    char *body;
    char *owed;   /* what is left to take back; NULL for all of the body */
    size_t order; /* rises with each change of state */
};

/* One writing of OpenSM's files: by a save, or for a push, its undo or a rollback to it. */
struct journal_write {
    unsigned after; /* the newest push at the time */
    unsigned push;  /* 0 for a save */
    bool rollback;
    char *body; /* NULL if it stands for older ones that were cut off */
};

struct journal {
    struct state *state;
    struct lock *lock;                 /* let go around the disk's work */
    const struct session *session;     /* whose turn to write is needed */
    VEC(struct journal_entry) entries; /* of every fabric, by rising id */
    VEC(struct journal_write) writes;  /* the oldest first */
    unsigned version;
    size_t records, damaged;
    size_t length;    /* up to the end of the last whole line */
    struct stat seen; /* the file that the entries are from */
};

/* Adds what the bytes hold. Damaged lines are counted and passed over, and a torn last one is
 * ignored. Fails only on a newer version, or on what is no journal. */
bool journal_parse(struct journal *journal, const char *bytes, size_t length, struct error *error);
void journal_free(struct journal *journal);
struct journal_entry *journal_find(const struct journal *journal, unsigned id);

bool journal_has_save_after(const struct journal *journal, unsigned id);
/* Waits. */
bool journal_changed_on_disk(const struct journal *journal);
/* These wait, move the entries, and need the session's turn to write. */
bool journal_refresh(struct journal *journal, struct error *error);
/* Gives the entry its id, and returns once it is on the disk. The journal copies the body. */
bool journal_add(struct journal *journal, struct journal_entry *entry, struct error *error);
/* `head` has the entry's id, its new state, the time and the count of owed ports. */
bool journal_set_state(struct journal *journal, const struct push_entry *head, const char *owed,
                       struct error *error);

/* Replaces the body of an entry, once it is known what a reload has really changed. */
bool journal_amend(struct journal *journal, unsigned id, const char *body, struct error *error);
/* Rewrites one of an earlier version, as any addition does. */
bool journal_migrate(struct journal *journal, struct error *error);
/* Fills in `after`, and copies the body. */
bool journal_add_write(struct journal *journal, struct journal_write write, struct error *error);

/* The lines of the file, each to be freed. */
char *journal_first_line(void);
char *journal_push_line(const struct journal_entry *entry);
char *journal_state_line(const struct push_entry *head, const char *owed);

/* Version 1 had a push's writing of the files with the push alone. NULL if it wrote none. */
char *journal_version_1_write_line(const struct journal_entry *entry);
char *journal_amend_line(unsigned id, const char *body);
char *journal_write_line(const struct journal_write *write);
