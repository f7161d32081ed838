/* Recordings: JSON Lines that hold the fabric, its tables, samples and events.
 * docs/monitoring.md has the format. */
#pragma once

#include "core.h"

#include <jansson.h>

#define RECORDING_FORMAT "ibqos-recording"

enum {
    RECORDING_VERSION = 1,
    RECORDING_LINE_LIMIT = 1 << 16,
};

/* The key of each slot before the lanes'. */
extern const char *const recording_slot_keys[SLOT_VL_TRANSMIT];
/* The "type" of each enum event_kind. */
extern const char *const recording_event_types[EVENT_RUN + 1];

/* Writing. All but the first do nothing for NULL. */
struct recorder *recorder_open(struct session *session, const char *path, struct error *error);
void recorder_close(struct recorder *recorder);
void recorder_sample(struct recorder *recorder, const struct port *port,
                     const struct sample *sample);
void recorder_event(struct recorder *recorder, const struct event *event);
void recorder_end_run(struct recorder *recorder, const struct benchmark *benchmark);
/* Records are kept in memory until this, which waits for the disk. */
void recorder_flush(struct recorder *recorder);

/* Reading: carries out one record after the header. Unknown types are passed over. */
bool record_apply(struct monitor *monitor, json_t *record, double time, struct error *error);

/* Reads the recording to its end, making session->fabric, and stays there. */
struct replay *replay_open(struct monitor *monitor, const char *path, struct error *error);
/* Goes back to the start, and plays. */
void replay_start(struct replay *replay);
void replay_close(struct replay *replay);
