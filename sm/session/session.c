#include "sm/session.h"

#include "pace.h"
#include "qos/base/file.h"
#include "qos/config/side_files.h"
#include "qos/model/name_map.h"
#include "sim_torus.h"
#include "sm/mad/gaps.h"
#include "sm/mad/mkeys.h"
#include "sm/mad/umad.h"
#include "sm/master.h"
#include "sm/monitor.h"
#include "sm/push.h"
#include "sm/push/journal.h"
#include "sm/session/health.h"
#include "sm/session/jobs.h"
#include "sm/session/local_opensm.h"
#include "sm/session/review.h"
#include "sm/session/topology_cache.h"
#include "sm/sim.h"
#include "watch.h"

#include <errno.h>
#include <time.h>

#define DEFAULT_NAME_MAP "/etc/rdma/ib-node-name-map"

bool session_is_simulated(const struct session *session)
{
    return session->sim != NULL;
}

/* Whether this host's own files and state have nothing to do with the fabric. */
static bool is_make_believe(const struct session_options *options)
{
    return options->demo || options->topology || options->sim || options->replay;
}

static bool open_sim(struct session *session, struct error *error)
{
    const struct session_options *options = &session->options;
    if (!is_make_believe(options) || options->replay)
        return true;
    session->sim = options->sim        ? options->sim
                   : options->topology ? sim_open_topology(options->topology, error)
                                       : sim_open_demo(options->demo, error);
    if (session->sim && options->stepped_clock)
        sim_stop_clock(session->sim);
    return session->sim;
}

static bool open_state(struct session *session, struct error *error)
{
    const struct session_options *options = &session->options;
    bool scratch = is_make_believe(options) && !(options->sim && options->state_dir);
    session->state = scratch ? state_open_scratch(error) : state_open(options->state_dir);
    session->journal = xcalloc(1, sizeof *session->journal);
    *session->journal = (struct journal){session->state, &session->lock, session};
    return session->state;
}

static bool write_demo_torus(const struct session *session, struct config *files,
                             struct error *error)
{
    const char *demo = session->options.demo;
    const char *text = demo ? sim_demo_file(demo, TORUS_FILE_NAME) : NULL;
    if (!text)
        return true;
    char *path = xasprintf("%s/" TORUS_FILE_NAME, state_path(session->state));
    bool written = file_replace(path, text, strlen(text), 0644, error);
    free(path);
    config_read_side_files(files);
    return written;
}

/* A demo's files are real ones in the scratch folder, so saving and $EDITOR work as ever. */
static bool write_demo_files(const struct session *session, struct config *files,
                             struct error *error)
{
    struct config *none = config_copy(files);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const char *text = sim_config_text(session->sim, file);
        config_set_text(files, file, (struct slice){text, text ? strlen(text) : 0});
    }
    bool written = config_write(none, files, BACKUP_NONE, &(unsigned){0}, error);
    config_free(none);
    return written && write_demo_torus(session, files, error);
}

static bool load_files(struct session *session, struct error *error)
{
    struct config_source source = session->options.files;
    source.no_defaults |= is_make_believe(&session->options);
    struct error doubt = {""};
    if (!source.no_defaults && !source.path[CONFIG_OPENSM])
        source.master = opensm_find_master(&session->options, &doubt);
    if (*doubt.text)
        session_log(session, SEVERITY_WARNING, "these may not be the master's files: %s",
                    doubt.text);
    struct config *files = config_load(&source, error);
    master_source_free(&source.master);
    if (files && session->sim)
        config_place(files, state_path(session->state));
    if (!files ||
        (session->sim && !config_has_files(files) && !write_demo_files(session, files, error))) {
        config_free(files);
        return false;
    }
    session->workspace = workspace_new(files);
    session->config = workspace_edited(session->workspace);
    return true;
}

static bool load_names(struct session *session, struct error *error)
{
    const char *given = session->options.name_map, *path = given ? given : DEFAULT_NAME_MAP;
    if (!given && is_make_believe(&session->options))
        return true;
    size_t length;
    char *text;
    without_lock (&session->lock)
        text = file_read(path, FILE_SIZE_LIMIT, &length, error);
    bool absent = !text && error->code == ENOENT;
    bool loaded = text && name_map_parse(text, length, path, &session->names, error);
    free(text);
    if (!loaded && !given && !absent)
        session_log(session, SEVERITY_WARNING, "%s", error->text);
    return loaded || !given;
}

static struct session *new_session(const struct session_options *options)
{
    struct session *session = xcalloc(1, sizeof *session);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    session->clock_offset = (double)now.tv_sec + (double)now.tv_nsec / 1e9 - monotonic_seconds();
    session->options = *options;
    lock_init(&session->lock);
    lock_init_condition(&session->writer_done);
    lock_take(&session->lock);
    return session;
}

struct session *session_open(const struct session_options *options, struct error *error)
{
    struct session *session = new_session(options);
    if (open_sim(session, error) && open_state(session, error) && load_files(session, error))
        return session;
    session_close(session);
    return NULL;
}

static bool check_limits(const struct fabric *fabric, struct error *error)
{
    size_t lids = 0;
    fabric_each_port (port, fabric)
        lids += port == port_agent(port) && port->known;
    return lids <= FABRIC_MAX_LID ||
           fail(error, "the fabric needs %s, but a subnet has only %s",
                text_count(lids, "LID").text, text_count(FABRIC_MAX_LID, "LID").text);
}

static void report_gaps(struct session *session)
{
    size_t count = gaps_count(session->fabric);
    struct error text = {""};
    if (count && count != session->unanswered_links) {
        gaps_append(session->fabric, &text);
        session_log(session, SEVERITY_WARNING, "%s", text.text);
    }
    session->unanswered_links = count;
}

/* Takes `found`. */
static bool adopt(struct session *session, struct fabric *found, bool is_excerpt,
                  struct error *error)
{
    /* Now, so that no thread sees the new ports without their keys. */
    struct key_file keys;
    without_lock (&session->lock)
        keys = mkeys_read(session);
    if (session->fabric) {
        fabric_merge(session->fabric, found);
        fabric_free(found);
    } else {
        session->fabric = found;
    }
    session->is_excerpt = is_excerpt;
    engine_bar_writes(session->engine, is_excerpt);
    workspace_attach(session->workspace, session->fabric);
    if (!is_excerpt) {
        name_map_apply(&session->names, session->fabric);
        health_update(session);
        report_gaps(session);
    }
    return mkeys_assign(session, &keys, error);
}

bool session_rediscover(struct session *session, struct error *error)
{
    struct transport *transport = session->transport;
    if (!transport)
        return fail(error, "a recording has no fabric to discover");
    if (engine_port_is_gone(session->engine))
        return fail(error, "%s is gone", transport->name);
    uint64_t m_key = mkeys_default(session);
    lock_release(&session->lock);
    struct fabric *found = transport->ops->discover(transport, m_key, error);
    lock_take(&session->lock);
    found = found ? gaps_fill(session->engine, found, m_key, error) : NULL;
    bool usable;
    without_lock (&session->lock)
        usable = found && check_limits(found, error);
    if (!usable) {
        fabric_free(found);
        return false;
    }
    topology_cache_store(session, found);
    return adopt(session, found, false, error);
}

static bool open_port(struct session *session, struct error *error)
{
    const struct session_options *options = &session->options;
    if (session->transport)
        return true;
    struct engine_settings pace = pace_choose(session);
    struct local_port port = {.number = options->ca_port,
                              .timeout_ms = pace.timeout_ms,
                              .smps = pace.smps,
                              .retries = pace.retries};
    snprintf(port.ca, sizeof port.ca, "%s", options->ca ? options->ca : "");
    session->transport =
        session->sim ? sim_transport(session->sim) : umad_transport_open(port, error);
    if (session->transport)
        session->engine = engine_start(session->transport, &session->lock, pace);
    return session->transport;
}

static bool become_master(struct session *session, struct error *error)
{
    session->master = master_start(session, error);
    return session->master;
}

/* Read-only holds for a simulated fabric too, so that gets its SM from a session of its own. */
static bool start_stand_in(struct session *session, struct error *error)
{
    struct session_options options = {
        .sim = session->sim, .demo = session->options.demo, .files = session->options.files};
    lock_release(&session->lock);
    struct session *stand_in = session_open(&options, error);
    bool started = stand_in && open_port(stand_in, error) && session_rediscover(stand_in, error) &&
                   become_master(stand_in, error);
    lock_take(&session->lock);
    for (size_t i = 0; started && i < stand_in->log_count && i < LOG_ENTRIES; i++)
        if (stand_in->log[i].severity >= SEVERITY_WARNING)
            session_log(session, stand_in->log[i].severity, "%s", stand_in->log[i].text);
    if (stand_in)
        lock_release(&stand_in->lock);
    session->stand_in = stand_in;
    return started;
}

static bool attach_fabric(struct session *session, const char *target, struct error *error)
{
    const struct session_options *options = &session->options;
    if (options->master && options->read_only)
        return fail(error, "read-only mode cannot be the master SM");
    for (size_t i = 0; session->sim && !options->sim && sim_warning(session->sim, i); i++)
        session_log(session, SEVERITY_WARNING, "%s", sim_warning(session->sim, i));
    if (session->sim && !session_route_sim_torus(session, error))
        return false;
    bool unmanaged = session->sim && sim_needs_master(session->sim);
    if (unmanaged && options->read_only && !start_stand_in(session, error))
        return false;
    if (!open_port(session, error))
        return false;
    bool is_master = options->master || (unmanaged && !options->read_only);
    /* A switch's place in a torus follows from all the cables. */
    bool needs_whole = !target || is_master || options->record || options->clear_lane_counters ||
                       session->config->settings.routing == ROUTING_TORUS;
    struct fabric *excerpt = needs_whole ? NULL : topology_cache_excerpt(session, target);
    if (!(excerpt ? adopt(session, excerpt, true, error) : session_rediscover(session, error)))
        return false;
    return !is_master || session->master || become_master(session, error);
}

bool session_attach(struct session *session, struct error *error)
{
    return session->is_excerpt ? session_rediscover(session, error)
                               : session_attach_named(session, NULL, error);
}

bool session_attach_named(struct session *session, const char *target, struct error *error)
{
    if (session->pusher)
        return true;
    if ((!session->transport && !load_names(session, error)) ||
        (!session->options.replay && !attach_fabric(session, target, error)))
        return false;
    session->monitor = monitor_open(session, error);
    if (!session->monitor)
        return false;
    workspace_attach(session->workspace, session->fabric);
    session->pusher = pusher_open(session);
    return true;
}

bool session_open_preview(struct session *session, struct error *error)
{
    if (is_make_believe(&session->options))
        return true;
    if (!load_names(session, error) || !open_port(session, error))
        return false;
    struct fabric *cached = topology_cache_load(session);
    if (!cached)
        return true;
    struct session *preview = session->preview =
        new_session(&(struct session_options){.read_only = session->options.read_only});
    preview->is_preview = true;
    preview->fabric = cached;
    preview->workspace = workspace_new(config_copy(session->config));
    preview->config = workspace_edited(preview->workspace);
    workspace_attach(preview->workspace, cached);
    preview->monitor = monitor_open(preview, error);
    lock_release(&preview->lock);
    return true;
}

static void cancel_fabric_work(struct session *session)
{
    if (!session->engine)
        return;
    engine_cancel(session->engine);
    if (session->transport->ops->stop_discovery)
        session->transport->ops->stop_discovery(session->transport);
}

void session_interrupt_attach(struct session *session)
{
    if (!session->pusher)
        cancel_fabric_work(session);
}

void session_go_live(struct session *session)
{
    assert(!session->is_excerpt);
    if (session->live || !session->monitor || session->is_preview)
        return;
    session->live = true;
    if (session->engine)
        session->watch = watch_start(session);
    monitor_start(session->monitor);
}

static void close_services(struct session *session)
{
    if (session->pusher)
        pusher_close(session->pusher);
    session->pusher = NULL;
    cancel_fabric_work(session);
    session_unfollow_jobs(session);
    watch_stop(session->watch);
    session->watch = NULL;
    if (session->master)
        master_stop(session->master);
    session->master = NULL;
    if (session->review)
        review_close(session->review);
    if (session->monitor)
        monitor_close(session->monitor);
    session->monitor = NULL;
    engine_stop(session->engine);
    if (session->transport)
        session->transport->ops->close(session->transport);
}

static void free_session(struct session *session)
{
    if (session->sim && !session->options.sim)
        sim_close(session->sim);
    workspace_free(session->workspace);
    if (session->journal)
        journal_free(session->journal);
    free(session->journal);
    fabric_free(session->fabric);
    state_close(session->state);
    map_clear(&session->names, free);
    vec_free(&session->managers);
    health_free(session->health);
    for (size_t i = 0; i < LOG_ENTRIES; i++)
        free(session->log[i].text);
    pthread_cond_destroy(&session->writer_done);
    lock_destroy(&session->lock);
    free(session);
}

static void close_unlocked(struct session *session)
{
    if (!session)
        return;
    lock_take(&session->lock);
    session_close(session);
}

void session_close(struct session *session)
{
    close_services(session);
    lock_release(&session->lock);
    close_unlocked(session->stand_in);
    close_unlocked(session->preview);
    free_session(session);
}

void session_focus(struct session *session, struct port *port)
{
    if (session->watch)
        watch_focus(session->watch, port);
}

bool session_has_turn(const struct session *session)
{
    return session->writing == thread_self();
}

void session_begin_writing(struct session *session)
{
    assert(lock_is_held(&session->lock) && thread_may_wait() && !session_has_turn(session));
    while (session->writing)
        lock_wait(&session->lock, &session->writer_done, -1);
    session->writing = thread_self();
    session->writes_begun++;
}

void session_end_writing(struct session *session)
{
    assert(session_has_turn(session));
    session->writing = NULL;
    pthread_cond_broadcast(&session->writer_done);
}

static void yield(void *lock)
{
    lock_yield(lock);
}

struct pause session_pause(struct session *session)
{
    return (struct pause){yield, &session->lock};
}

const struct manager *session_other_master(const struct session *session)
{
    vec_each (manager, &session->managers)
        if (manager->state == MANAGER_MASTER)
            return manager;
    return NULL;
}

void session_log(struct session *session, enum severity severity, const char *format, ...)
{
    assert(lock_is_held(&session->lock));
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    text_to_one_line(text);

    struct log_entry *entry = &session->log[session->log_count++ % LOG_ENTRIES];
    free(entry->text);
    *entry = (struct log_entry){session_now(session), severity, text};
    if (session->log_to_stderr && severity >= SEVERITY_WARNING)
        fprintf(stderr, "ibqos: %s: %s\n", severity_name(severity), text);
    else if (session->log_to_stderr && session->log_notes_too)
        fprintf(stderr, "ibqos: %s\n", text);
}
