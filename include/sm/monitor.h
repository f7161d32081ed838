/* Counters as rates, with their history and where each figure comes from. */
#pragma once

#include "sm/session.h"

/* Sends nothing yet. With options.replay it also makes session->fabric, from the recording. */
struct monitor *monitor_open(struct session *session, struct error *error);
/* Starts sampling: on a thread or, with a stepped clock, in monitor_tick(). */
void monitor_start(struct monitor *monitor);
void monitor_close(struct monitor *monitor);

/* Takes the samples that are due at session_now(), and returns the seconds until the next. Waits. */
double monitor_tick(struct monitor *monitor);
/* Where a replay stands, in seconds since 1970. */
double monitor_replay_time(const struct monitor *monitor);

/* A push or an undo has just been verified on these ports (NULL for a policy alone). */
void monitor_note_push(struct monitor *monitor, const struct port_list *ports, const char *text);
