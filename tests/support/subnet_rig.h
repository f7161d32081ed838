/* A simulated fabric under the master, and hosts that talk to its SA. */
#pragma once

#include "sm/master.h"
#include "sm/sim/control.h"
#include "support/rig.h"
#include "support/route_audit.h"

#include <infiniband/umad_sa_mcm.h>

struct subnet_rig {
    struct sim *sim;
    struct session *session;
    const char *folder; /* the files, and the state */
};

/* NULL for a file that is absent. */
struct subnet_files {
    const char *opensm, *policy, *partitions;
};

/* Frees `net`. Nothing has been brought up yet. */
struct subnet_rig subnet_rig_make(char *net, struct subnet_files files);
struct session_options subnet_rig_options(const struct subnet_rig *rig);
void subnet_rig_start(struct subnet_rig *rig);
/* Both of those. */
struct subnet_rig subnet_rig_open(char *net, struct subnet_files files);
void subnet_rig_stop(struct subnet_rig *rig);
void subnet_rig_close(struct subnet_rig *rig);

struct sim_port *subnet_rig_port(const struct subnet_rig *rig, const char *name);
struct sim_port_state subnet_rig_peek(const struct subnet_rig *rig, const char *name);
/* Puts a file in force as a push would; false if that is refused. */
bool subnet_rig_apply(struct subnet_rig *rig, enum config_file file, const char *text,
                      struct error *error);
/* Of the simulated switches' own tables. */
struct route_audit subnet_rig_audit(const struct subnet_rig *rig);

/* Lets the master's threads run for a moment; fails the test once `deadline` has passed. */
void subnet_rig_pause(struct subnet_rig *rig, double deadline, const char *condition);
#define subnet_rig_await(rig, condition)                                                           \
    for (double deadline = monotonic_seconds() + 60; !(condition);)                                \
    subnet_rig_pause(rig, deadline, #condition)

struct sa_question {
    unsigned method, attribute;
    uint64_t mask;
    const void *record;
    size_t record_bytes;
    uint32_t modifier;
    uint64_t key;
};

/* Good until the next question. */
struct sa_reply {
    unsigned status; /* the MAD's whole status field */
    size_t count, length;
    const uint8_t *mad, *records;
};

#define SA_STATUS(name) (UMAD_SA_STATUS_##name << 8)

void sa_question_encode(const struct sa_question *question, uint8_t mad[MAD_BYTES]);
/* Any MAD from a host to the master, which must answer. */
struct sa_reply subnet_rig_send(struct subnet_rig *rig, const char *host, const uint8_t *mad);
struct sa_reply subnet_rig_ask(struct subnet_rig *rig, const char *host,
                               struct sa_question question);
void subnet_rig_gid(const struct subnet_rig *rig, const char *host, uint8_t gid[16]);
