/* When congestion is diagnosed, and what is kept from one diagnosis to the next. */
#include "../core.h"
#include "survey.h"

#include <math.h>

#define TURN_POLL_SECONDS 0.01

const char *congestion_kind_name(enum congestion_kind kind)
{
    static const char *const names[CONGESTION_KINDS] = {"incast", "oversubscribed", "slow-receiver",
                                                        "vl-without-weight"};
    return names[kind];
}

enum congestion_role congestion_role(const struct congestion *congestion, const struct port *port,
                                     const struct congestion_tree **tree)
{
    struct congestion_place place = {0};
    if (port->index < congestion->port_count)
        place = congestion->places[port->index];
    if (tree)
        *tree = place.role > ROLE_UNEXPLAINED ? &congestion->trees.at[place.tree] : NULL;
    return place.role;
}

static void place(struct congestion *congestion, const struct port_list *ports,
                  enum congestion_role role, size_t tree)
{
    vec_each (port, ports)
        if (congestion->places[(*port)->index].role < role)
            congestion->places[(*port)->index] = (struct congestion_place){role, tree};
}

static void finish(struct survey *survey, struct congestion *congestion)
{
    congestion->port_count = survey->port_count;
    congestion->places = xcalloc(survey->port_count, sizeof *congestion->places);
    place(congestion, &congestion->unexplained, ROLE_UNEXPLAINED, 0);
    for (size_t i = 0; i < congestion->trees.count; i++) {
        struct congestion_tree *tree = &congestion->trees.at[i];
        place(congestion, &tree->victims, ROLE_VICTIM, i);
        place(congestion, &tree->senders, ROLE_SENDER, i);
        place(congestion, &tree->branches, ROLE_BRANCH, i);
        place(congestion, &(struct port_list){&tree->root, 1}, ROLE_ROOT, i);
        tree_put_in_words(survey, tree);
        survey_pause(survey, 2000 + tree->senders.count + tree->branches.count);
    }
}

static void congestion_free(struct congestion *congestion)
{
    vec_each (tree, &congestion->trees) {
        vec_free(&tree->rivals);
        vec_free(&tree->branches);
        vec_free(&tree->senders);
        vec_free(&tree->victims);
        vec_free(&tree->spared);
    }
    vec_free(&congestion->trees);
    vec_free(&congestion->unexplained);
    free(congestion->places);
    *congestion = (struct congestion){.revision = congestion->revision + 1};
}

static int by_name(const void *left, const void *right)
{
    const struct port *a = *(struct port *const *)left, *b = *(struct port *const *)right;
    return a->node == b->node ? port_compare(left, right) : node_compare(&a->node, &b->node);
}

static void follow_topology(struct diagnostician *diagnostician, const struct survey *survey)
{
    struct port_list *hosts = &diagnostician->hosts;
    uint64_t topology = survey->session->fabric->topology_revision;
    if (diagnostician->topology == topology && diagnostician->port_count == survey->port_count)
        return;
    diagnostician->topology = topology;
    diagnostician->port_count = survey->port_count;
    routes_forget(&diagnostician->routes);
    hosts->count = 0;
    for (size_t i = 0; i < survey->port_count; i++)
        if (!is_switch(&survey->outlets[i]))
            *vec_add(hosts) = survey->outlets[i].port;
    if (hosts->count)
        qsort(hosts->at, hosts->count, sizeof(struct port *), by_name);
}

static void diagnose(struct monitor *monitor, enum mad_priority priority, struct progress *progress)
{
    struct diagnostician *diagnostician = &monitor->diagnostician;
    struct session *session = monitor->session;
    struct survey survey = {session, thresholds_of(&session->options),
                            .hosts = &diagnostician->hosts};
    struct congestion made = {0};

    diagnostician->busy = true;
    survey_take(&survey, &diagnostician->symptoms);
    made.has_verdict = survey_allows_verdict(&survey);
    if (made.has_verdict && survey.waiting.count) {
        follow_topology(diagnostician, &survey);
        survey_find_causes(&survey, &diagnostician->routes, priority, progress);
        survey_find_roots(&survey);
        survey_grow_trees(&survey, &made);
        finish(&survey, &made);
    }
    verdict_put_in_words(&survey, &made);
    survey_free(&survey);

    congestion_free(&diagnostician->latest);
    made.revision = diagnostician->latest.revision;
    diagnostician->latest = made;
    diagnostician->made_at = session_now(session);
    diagnostician->busy = false;
}

static void await_turn(struct monitor *monitor, const struct progress *progress)
{
    struct session *session = monitor->session;
    while (monitor->diagnostician.busy && !progress->cancelled)
        lock_wait(&session->lock, &session->writer_done, TURN_POLL_SECONDS);
}

void diagnostician_update(struct monitor *monitor)
{
    struct diagnostician *diagnostician = &monitor->diagnostician;
    diagnostician->asked = true;
    if (diagnostician->worker.started)
        worker_wake(&diagnostician->worker);
    else if (!diagnostician->busy && !diagnostician->background.cancelled)
        diagnose(monitor, PRIORITY_BACKGROUND, &diagnostician->background);
}

static void keep_diagnosing(void *context)
{
    struct monitor *monitor = context;
    struct diagnostician *diagnostician = &monitor->diagnostician;
    while (worker_rest(&diagnostician->worker, diagnostician->asked ? 0 : -1)) {
        diagnostician->asked = false;
        if (!diagnostician->busy)
            diagnose(monitor, PRIORITY_BACKGROUND, &diagnostician->background);
    }
}

void diagnostician_start(struct monitor *monitor)
{
    struct session *session = monitor->session;
    if (!session->options.stepped_clock)
        worker_start(&monitor->diagnostician.worker, &session->lock, keep_diagnosing, monitor);
}

void diagnostician_stop(struct monitor *monitor)
{
    monitor->diagnostician.background.cancelled = true;
    worker_stop(&monitor->diagnostician.worker);
}

void diagnostician_clear(struct monitor *monitor)
{
    vec_free(&monitor->diagnostician.symptoms);
    routes_forget(&monitor->diagnostician.routes);
    vec_free(&monitor->diagnostician.hosts);
    monitor->diagnostician.port_count = 0;
    congestion_free(&monitor->diagnostician.latest);
    monitor->diagnostician.made_at = 0;
}

void diagnostician_take_sample(struct monitor *monitor, const struct port *port,
                               const struct sample *sample)
{
    struct diagnostician *diagnostician = &monitor->diagnostician;
    struct thresholds thresholds = thresholds_of(&monitor->session->options);
    while (diagnostician->symptoms.count <= port->index)
        (void)vec_add(&diagnostician->symptoms);
    symptoms_add(&diagnostician->symptoms.at[port->index], port, sample, &thresholds);
}

const struct congestion *monitor_congestion(const struct monitor *monitor)
{
    static const struct congestion none_yet = {.summary = {"no verdict yet"}};
    const struct congestion *latest = &monitor->diagnostician.latest;
    return *latest->summary.text ? latest : &none_yet;
}

/* In slices, so that it can be cancelled. */
static void sleep_until(struct session *session, double due, const struct progress *progress)
{
    double left;
    while (!progress->cancelled && (left = due - session_now(session)) > CLOCK_SLACK)
        session_sleep(session, session->options.stepped_clock ? left : fmin(left, 0.1));
}

/* What is left over from before would blur the first new sample. */
static void drop_partial_samples(struct diagnostician *diagnostician)
{
    vec_each (symptoms, &diagnostician->symptoms)
        memset(&symptoms->forming, 0, sizeof symptoms->forming);
}

/* The first sweep only starts the samples, or ends one that began at some earlier time. */
static void sweep_for_a_verdict(struct monitor *monitor, struct progress *progress)
{
    struct session *session = monitor->session;
    struct thresholds thresholds = thresholds_of(&session->options);
    double interval = session->options.interval > 0 ? session->options.interval : 1;
    double due = session_now(session);
    for (unsigned sweep = 0; sweep <= thresholds.samples && !progress->cancelled; sweep++) {
        struct port_list ports = {0};
        *progress = (struct progress){"sampling", sweep, thresholds.samples + 1};
        sleep_until(session, due, progress);
        due = session_now(session) + interval;
        fabric_each_port (port, session->fabric)
            if (port->peer && port_carries_traffic(port))
                *vec_add(&ports) = port;
        if (!progress->cancelled)
            monitor_sample(monitor, &ports);
        if (!sweep)
            drop_partial_samples(&monitor->diagnostician);
        vec_free(&ports);
    }
    progress->phase = NULL;
}

const struct congestion *monitor_diagnose_sampled(struct monitor *monitor,
                                                  struct progress *progress)
{
    struct progress unseen = {0};
    progress = progress ? progress : &unseen;
    await_turn(monitor, progress);
    if (!progress->cancelled)
        diagnose(monitor, PRIORITY_OPERATOR, progress);
    return monitor_congestion(monitor);
}

const struct congestion *monitor_diagnose(struct monitor *monitor, struct progress *progress)
{
    struct progress unseen = {0};
    monitor->diagnostician.port_count = 0; /* so that routes are read anew */
    if (!monitor->replay)
        sweep_for_a_verdict(monitor, progress ? progress : &unseen);
    return monitor_diagnose_sampled(monitor, progress);
}
