/* Background reading: the tables that are still unread, then round and round, to notice drift and
 * links that come and go. */
#pragma once

#include "sm/session.h"

/* With a stepped clock it has no threads: it reads all now, and then only in watch_round(). */
struct watch *watch_start(struct session *session);
void watch_stop(struct watch *watch);

/* One round of what its thread does every few seconds. Waits. */
void watch_round(struct watch *watch);
void watch_focus(struct watch *watch, struct port *port);
