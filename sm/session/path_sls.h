/* Which SLs the paths between hosts use, as far as the files and the SA tell. */
#pragma once

#include "qos/torus.h"
#include "sm/session.h"

enum sl_basis {
    SLS_ASSUMED,  /* each path may use all those in use; no SA confirmed that */
    SLS_ALIKE,    /* the same, and the SA's answers fit it */
    SLS_BY_TORUS, /* from the switches' coordinates */
    SLS_TO_ASK,   /* they depend on the path, so any may be used until the SA has been asked */
    SLS_BY_SA,
    SLS_UNKNOWN, /* they depend on the path, and the SA does not answer */
};

struct path_sls {
    enum sl_basis basis;
    enum routing routing;
    uint16_t in_use, multicast;
    struct torus torus;

    /* The SA's answers, by the row of a source port's index and the column of a LID. */
    uint8_t *answers;
    uint32_t *row_of, *column_of;
    size_t asked, columns, refused;
    bool by_host;      /* else a row serves all hosts of a switch */
    bool one_for_many; /* and that is a guess */
};

/* The SLs in use by the files, edited and in force. */
uint16_t path_sls_in_files(const struct session *session);
/* Asks the SA for a few hundred paths at most. Waits. */
void path_sls_sample(struct session *session, struct progress *progress, struct path_sls *sls);
/* Leads from SLS_TO_ASK to one of the last two. Waits. */
void path_sls_ask(struct session *session, struct progress *progress, struct path_sls *sls);
void path_sls_free(struct path_sls *sls);

/* Good while the topology stays as it was. */
uint16_t path_sls_of(const struct path_sls *sls, const struct port *from, const struct port *to,
                     unsigned lid);
/* One word for scripts, and sentences to be freed. */
const char *path_sls_basis_name(const struct path_sls *sls);
NEVER_NULL char *path_sls_explain(const struct path_sls *sls);
