/* Asking the subnet's SA. */
#pragma once

#include "qos/config/match.h"
#include "sm/session.h"

enum {
    SA_NO_RECORDS = 3 << 8 /* a status */
};

/* Fills in the request for one PathRecord, to one of the destination's LIDs. */
void sa_path_request(const struct session *session, const struct path_request *path, unsigned dlid,
                     struct mad_request *request);
/* One PathRecord, by the ends' LIDs; it is the reply's payload. Waits. */
struct mad_reply sa_query_path(struct session *session, const struct path_request *path);
