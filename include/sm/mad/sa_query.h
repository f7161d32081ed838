/* Asking the subnet's SA. */
#pragma once

#include "qos/config/match.h"
#include "sm/session.h"

/* One PathRecord, by the ends' LIDs; it is the reply's payload. Waits. */
struct mad_reply sa_query_path(struct session *session, const struct path_request *path);
