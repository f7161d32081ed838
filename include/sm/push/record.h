/* All that one push changes, and how the journal stores it: ports go by their GUIDs, and ports
 * that change alike are stored together. */
#pragma once

#include "qos/config.h"
#include "qos/plan.h"
#include "sm/lock.h"

struct file_text {
    char *bytes; /* NULL: there is no such file */
    size_t length;
};

/* Never opensm.conf, which may hold keys. */
struct file_change {
    bool changed;
    struct file_text before, after;
    struct file_text path; /* absolute; none where the embedded master took the text */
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
    struct file_change files[CONFIG_FILES];
    struct link_changes links;
    struct port_keys missing; /* after decoding: its ports that the fabric does not have */
};

struct port_key port_key_of(const struct port *port);
bool record_has_files(const struct record *record);
void record_free(struct record *record);

/* These two give one line of JSON, to be freed. Of the model they read only the ports' keys. */
char *record_encode(const struct record *record, struct lock *lock);
char *record_encode_owed(const struct port_keys *ports, bool files);
/* With `owed`, only the part of the body that it names. `lock`, unless NULL, is let go meanwhile.
 */
bool record_decode(struct record *record, struct fabric *fabric, const char *body, const char *owed,
                   struct lock *lock, struct error *error);
