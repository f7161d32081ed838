/* All that one push changes, and how the journal stores it: ports go by their GUIDs, and ports
 * that change alike are stored together. */
#pragma once

#include "qos/config.h"
#include "qos/workspace/plan.h"
#include "sm/session/lock.h"

/* Its texts are its own. Of opensm.conf, which may hold secrets, they are config_changed_keys(). */
struct file_change {
    bool changed;
    struct slice before, after;
    struct slice path; /* absolute; none where the embedded master took the text */
};

/* PortInfo's own codes; 0 where a field is left alone. */
struct link_setting {
    uint8_t width, speed, speed_ext, vls;
};

struct link_change {
    struct port *port;
    struct link_setting before, after;
};

struct link_changes {
    struct link_change *at;
    size_t count, capacity;
};

struct port_key {
    uint64_t guid; /* the port's; a switch's ports all have port 0's */
    uint8_t number;
};

struct port_keys {
    struct port_key *at;
    size_t count, capacity;
};

struct record {
    struct plan plan;
    struct plan unchanged; /* its ports that held the new tables already */
    struct type_changes types;
    bool by_files;        /* its tables were taken from the files */
    struct plan reloaded; /* what OpenSM changes on other ports when it reads its files again */
    struct file_change files[CONFIG_FILES];
    struct link_changes links;
    /* After decoding. */
    struct port_keys missing; /* its ports that the fabric does not have */
    bool owes_reload;         /* the old files are back on disk, and the master has not read them */
};

struct port_key port_key_of(const struct port *port);
/* A set of files. */
unsigned record_files(const struct record *record);
/* Notes how these files differ. */
void record_add_files(struct record *record, const struct config *before,
                      const struct config *after, unsigned files);
/* Makes the change to one file in `config`, or its reverse. False on a conflict. */
bool record_change_file(const struct record *record, enum config_file file, bool reverse,
                        struct config *config);
void record_free(struct record *record);

/* These two give one line of JSON, to be freed. Of the model they read only the ports' keys. */
char *record_encode(const struct record *record, struct lock *lock);
char *record_encode_owed(const struct port_keys *ports, bool files, bool reload);
/* With `owed`, only the part of the body that it names. `lock`, unless NULL, is let go meanwhile.
 */
bool record_decode(struct record *record, struct fabric *fabric, const char *body, const char *owed,
                   struct lock *lock, struct error *error);
