/* Asking the subnet's SA. */
#pragma once

#include "qos/config/match.h"
#include "sm/session.h"

enum {
    SA_NO_RECORDS = 3 << 8 /* a status */
};

/* One PathRecord, by the ends' LIDs; it is the reply's payload. Waits. */
struct mad_reply sa_query_path(struct session *session, const struct path_request *path);
