#include "path_sls.h"

#include "qos/base/rng.h"
#include "qos/check/routes.h"
#include "qos/config/side_files.h"
#include "qos/workspace/draft.h"
#include "sm/mad/read.h"
#include "sm/mad/sa_query.h"
#include "sm/mad/wire.h"
#include "sm/master.h"

#include <sys/param.h>

enum {
    SAMPLED_PATHS = 256,
    ALL_PAIRS_UP_TO = 1 << 18, /* queries; beyond that, one host stands for its switch */
    QUERIES_AT_ONCE = 4,       /* the SA has hosts to serve too */
    NO_ANSWER = UINT8_MAX,
    BOTH_LEVELS = 1 | 1 << TORUS_LEVEL_BIT,
};

struct end {
    struct port *port;
    unsigned lid;
};

struct inquiry {
    struct session *session;
    struct progress *progress;
    VEC(struct end) sources, destinations;
    bool paired; /* the nth source goes with the nth destination, and not with each */
    size_t count;
    uint8_t *answers;
    size_t refused;
    bool silent;
};

static bool next_query(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct inquiry *inquiry = context;
    size_t query = (size_t)step * QUERIES_AT_ONCE + item, columns = inquiry->destinations.count;
    if (query >= inquiry->count || inquiry->silent || inquiry->progress->cancelled)
        return false;
    const struct end *to = &inquiry->destinations.at[query % columns];
    struct path_request path = {inquiry->sources.at[inquiry->paired ? query : query / columns].port,
                                to->port};
    sa_path_request(inquiry->session, &path, to->lid, request);
    return true;
}

static void done_query(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct inquiry *inquiry = context;
    inquiry->progress->done++;
    if (reply->outcome == MAD_OK)
        inquiry->answers[(size_t)step * QUERIES_AT_ONCE + item] =
            wire_field(reply->payload, IB_SA_PR_SL_F);
    else if (reply->outcome == MAD_REJECTED && reply->status == SA_NO_RECORDS)
        inquiry->refused++;
    else
        inquiry->silent = true;
}

/* False unless each query was answered, and some with a path. */
static bool inquire(struct inquiry *inquiry)
{
    struct progress *progress = inquiry->progress;
    inquiry->count = inquiry->destinations.count * (inquiry->paired ? 1 : inquiry->sources.count);
    inquiry->answers = memset(xcalloc(inquiry->count + 1, 1), NO_ANSWER, inquiry->count);
    *progress = (struct progress){"asking the SA for SLs", 0, inquiry->count, progress->cancelled};
    engine_run(inquiry->session->engine, &(struct mad_batch){.items = QUERIES_AT_ONCE,
                                                             .context = inquiry,
                                                             .next = next_query,
                                                             .done = done_query});
    progress->phase = NULL;
    return !inquiry->silent && !progress->cancelled && inquiry->refused < inquiry->count;
}

static void inquiry_free(struct inquiry *inquiry)
{
    vec_free(&inquiry->sources);
    vec_free(&inquiry->destinations);
    free(inquiry->answers);
}

/* Those of one switch stand together. */
static struct port_list list_ends(const struct fabric *fabric)
{
    struct port_list ends = {0};
    fabric_each_port (port, fabric)
        if (port->peer && check_is_route_end(port->peer) && port->peer->lid &&
            port->peer->lid + (1 << port->peer->lmc) - 1 <= FABRIC_MAX_LID)
            *vec_add(&ends) = port->peer;
    return ends;
}

/* Every pair of a small fabric, and the same random ones each time of a large one. */
static void choose_sample(struct inquiry *inquiry)
{
    struct port_list ends = list_ends(inquiry->session->fabric);
    struct rng rng = {1};
    size_t pairs = ends.count * ends.count;
    inquiry->paired = true;
    for (size_t i = 0; i < MIN(pairs, SAMPLED_PATHS); i++) {
        size_t pair = pairs > SAMPLED_PATHS ? rng_below(&rng, pairs) : i;
        struct port *from = ends.at[pair / ends.count], *to = ends.at[pair % ends.count];
        if (from == to)
            continue;
        *vec_add(&inquiry->sources) = (struct end){from, from->lid};
        *vec_add(&inquiry->destinations) = (struct end){to, to->lid};
    }
    vec_free(&ends);
}

static bool has_sa(struct session *session)
{
    if (master_is_active(session->master))
        return true;
    read_managers(session);
    return session_other_master(session);
}

static uint16_t levels(const struct path_sls *sls)
{
    return sls->in_use >> TORUS_LEVEL_BIT ? BOTH_LEVELS : 1;
}

static uint16_t torus_sls(const struct path_sls *sls, const struct port *from,
                          const struct port *to)
{
    struct torus_place start, end;
    if (!torus_place_of_port(&sls->torus, from, &start) ||
        !torus_place_of_port(&sls->torus, to, &end))
        return levels(sls);
    return levels(sls) << torus_path_sl(&sls->torus.shape, start, end, 0);
}

/* It does not if the SM has fallen back on another engine, or goes by another file. */
static bool torus_fits(struct path_sls *sls, const struct inquiry *sample)
{
    struct error ignored;
    const struct torus_config *config = config_torus(workspace_applied(sample->session->workspace));
    if (!config || !torus_place(config, sample->session->fabric, &sls->torus, &ignored))
        return false;
    for (size_t i = 0; i < sample->count; i++) {
        uint16_t expected =
            torus_sls(sls, sample->sources.at[i].port, sample->destinations.at[i].port);
        if (sample->answers[i] != NO_ANSWER && !(expected >> sample->answers[i] & 1))
            return false;
    }
    return true;
}

uint16_t path_sls_in_files(const struct session *session)
{
    return check_used_sls(session->config) | check_used_sls(workspace_applied(session->workspace));
}

void path_sls_sample(struct session *session, struct progress *progress, struct path_sls *sls)
{
    struct inquiry sample = {session, progress};
    choose_sample(&sample);
    bool answered = has_sa(session) && inquire(&sample);
    uint16_t seen = 0, named = path_sls_in_files(session);
    for (size_t i = 0; i < sample.count; i++)
        seen |= sample.answers[i] == NO_ANSWER ? 0 : 1U << sample.answers[i];

    const struct config *applied = workspace_applied(session->workspace);
    *sls = (struct path_sls){.routing = draft_routing(session->fabric, applied),
                             .in_use = named | seen,
                             .multicast = check_multicast_sls(session->config)};
    bool unexplained = seen & (seen - 1) && seen & ~named;
    if (sls->routing == ROUTING_TORUS && torus_fits(sls, &sample))
        sls->basis = SLS_BY_TORUS;
    else if (sls->routing != ROUTING_PLAIN || unexplained)
        sls->basis = answered ? SLS_TO_ASK : SLS_UNKNOWN;
    else
        sls->basis = answered ? SLS_ALIKE : SLS_ASSUMED;
    inquiry_free(&sample);
}

/* With `by_switch`, the first host of each switch stands for the others. */
static void list_sources(struct inquiry *inquiry, const struct port_list *ends, bool by_switch,
                         struct path_sls *sls)
{
    sls->row_of = xcalloc(inquiry->session->fabric->ports.count, sizeof *sls->row_of);
    vec_each (end, ends) {
        if (!by_switch || end == ends->at || end[-1]->peer->node != (*end)->peer->node)
            *vec_add(&inquiry->sources) = (struct end){*end, (*end)->lid};
        sls->row_of[(*end)->index] = inquiry->sources.count;
    }
}

static void list_destinations(struct inquiry *inquiry, const struct port_list *ends, bool by_switch,
                              struct path_sls *sls)
{
    sls->column_of = xcalloc(FABRIC_MAX_LID + 1, sizeof *sls->column_of);
    vec_each (end, ends) {
        bool first = end == ends->at || end[-1]->peer->node != (*end)->peer->node;
        for (unsigned lid = (*end)->lid; lid < (*end)->lid + (1U << (*end)->lmc); lid++) {
            if (!by_switch || (first && lid == (*end)->lid))
                *vec_add(&inquiry->destinations) = (struct end){*end, lid};
            sls->column_of[lid] = inquiry->destinations.count;
        }
    }
}

void path_sls_ask(struct session *session, struct progress *progress, struct path_sls *sls)
{
    const char *engine = workspace_applied(session->workspace)->settings.routing_engine;
    struct inquiry inquiry = {session, progress};
    struct port_list ends = list_ends(session->fabric);
    /* These two choose by the pair of switches; dfsssp and nue tell LIDs apart. */
    bool by_switches = sls->routing == ROUTING_TORUS || (engine && !strncmp(engine, "lash", 4));
    bool few = ends.count * ends.count <= ALL_PAIRS_UP_TO;
    list_sources(&inquiry, &ends, !few, sls);
    list_destinations(&inquiry, &ends, !few && by_switches, sls);
    sls->by_host = few;
    sls->one_for_many = !few && !by_switches;
    sls->basis = inquire(&inquiry) ? SLS_BY_SA : SLS_UNKNOWN;
    sls->columns = inquiry.destinations.count;
    sls->asked = inquiry.count;
    sls->refused = inquiry.refused;
    sls->answers = inquiry.answers;
    inquiry.answers = NULL;
    inquiry_free(&inquiry);
    vec_free(&ends);
}

void path_sls_free(struct path_sls *sls)
{
    torus_free(&sls->torus);
    free(sls->answers);
    free(sls->row_of);
    free(sls->column_of);
    *sls = (struct path_sls){0};
}

/* Rows and columns count from 1, and 0 is an end that was not asked about. */
static uint16_t answered_sls(const struct path_sls *sls, const struct port *from, unsigned lid)
{
    size_t row = sls->row_of[from->index], column = lid <= FABRIC_MAX_LID ? sls->column_of[lid] : 0;
    unsigned sl = row && column ? sls->answers[(row - 1) * sls->columns + column - 1] : NO_ANSWER;
    if (sl == NO_ANSWER)
        return 0;
    return sls->routing == ROUTING_TORUS ? levels(sls) << sl % TORUS_LEVEL_BIT | 1U << sl
                                         : 1U << sl;
}

uint16_t path_sls_of(const struct path_sls *sls, const struct port *from, const struct port *to,
                     unsigned lid)
{
    switch (sls->basis) {
    case SLS_BY_TORUS:
        return torus_sls(sls, from, to);
    case SLS_BY_SA:
        return answered_sls(sls, from, lid);
    case SLS_TO_ASK:
        return UINT16_MAX;
    default:
        return sls->in_use;
    }
}

const char *path_sls_basis_name(const struct path_sls *sls)
{
    static const char *const names[] = {
        [SLS_ASSUMED] = "assumed", [SLS_ALIKE] = "in-use", [SLS_BY_TORUS] = "torus",
        [SLS_TO_ASK] = "any",      [SLS_BY_SA] = "sa",     [SLS_UNKNOWN] = "assumed"};
    return names[sls->basis];
}

static char *explain_answers(const struct path_sls *sls)
{
    struct label refused = label_printf(" It gave none for %s, which were taken to carry nothing.",
                                        text_count(sls->refused, "path").text);
    return xasprintf("The SA was asked for the SLs of %s.%s%s", text_count(sls->asked, "path").text,
                     sls->one_for_many ? " The hosts of a switch were assumed to get the same."
                                       : "",
                     sls->refused ? refused.text : "");
}

char *path_sls_explain(const struct path_sls *sls)
{
    struct label in_use = text_bit_ranges(sls->in_use);
    switch (sls->basis) {
    case SLS_ASSUMED:
        return xasprintf("No SA gave a path, so every path was assumed to use SL%s.", in_use.text);
    case SLS_ALIKE:
        return xasprintf("Every path was taken to use SL%s, by the files and a sample of the SA's "
                         "answers.",
                         in_use.text);
    case SLS_BY_TORUS:
        return xasprintf("Each path's SL follows from its ends' places in the %s, on %s.",
                         torus_shape_text(&sls->torus.shape).text,
                         levels(sls) == 1 ? "QoS level 0" : "both QoS levels");
    case SLS_TO_ASK:
        return xstrdup(
            "SLs depend on the path, but the result is the same for any choice of them.");
    case SLS_BY_SA:
        return explain_answers(sls);
    default:
        return xasprintf("SLs depend on the path and the SA does not tell them, so every path was "
                         "assumed to use SL%s.",
                         in_use.text);
    }
}
