/* Playing a recording. It is read from its file as time passes, so any length takes the same
 * memory; going back means starting over. */
#include "sm/monitor/replay.h"
#include "recording.h"
#include "sm/session/health.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#define FRAME_SECONDS 0.1
/* Past the year 5000. */
#define LATEST_TIME 1e11

struct replay {
    struct monitor *monitor;
    char *path;
    FILE *file;
    struct replay_position position;
    struct worker player;

    size_t line_number;
    size_t line_count; /* of the good lines found on opening; the file may have grown since */
    json_t *held;      /* read, but not due yet */
    double held_time;
    bool rewound;  /* and the first topology has not been played yet */
    double target; /* where `position.now` is going */
    char line[RECORDING_LINE_LIMIT];
};

enum line_outcome {
    LINE_HELD,
    LINE_END,
    LINE_CUT,
    LINE_BAD,
};

static enum line_outcome parse_line(struct replay *replay, const char *text, struct error *error)
{
    json_error_t fault;
    json_t *record = json_loads(text, 0, &fault);
    if (!record) {
        bool whole = strchr(text, '\n');
        if (!whole && feof(replay->file))
            return LINE_CUT;
        text_sanitize(fault.text);
        error_set(error, "%s", whole ? fault.text : "the line is too long, or is not text");
        return LINE_BAD;
    }
    double time = json_number_value(json_object_get(record, "time"));
    replay->held = record;
    replay->held_time = time;
    if (time > 0 && time < LATEST_TIME)
        return LINE_HELD;
    error_set(error, "\"time\" must be seconds since 1970");
    return LINE_BAD;
}

static void release_held(struct replay *replay)
{
    json_decref(replay->held);
    replay->held = NULL;
}

static enum line_outcome hold_next(struct replay *replay, struct error *error)
{
    release_held(replay);
    while (replay->line_number < replay->line_count &&
           fgets(replay->line, sizeof replay->line, replay->file)) {
        const char *text = replay->line;
        if (!replay->line_number++)
            text += text_bom_length(text);
        if (!*text || text[strspn(text, " \t\r\n")])
            return parse_line(replay, text, error);
    }
    if (!ferror(replay->file))
        return LINE_END;
    error_set(error, "%s", strerror(errno));
    return LINE_BAD;
}

static bool read_header(struct replay *replay, struct error *error)
{
    const char *type = NULL, *format = NULL;
    json_int_t version = 0;
    int simulated = false;
    if (hold_next(replay, error) != LINE_HELD ||
        json_unpack(replay->held, "{ss ss sI s?b}", "type", &type, "format", &format, "version",
                    &version, "simulated", &simulated) ||
        strcmp(type, "header") != 0 || strcmp(format, RECORDING_FORMAT) != 0 || version < 1)
        return fail(error, "%s is not a recording: it does not begin as --record would write it",
                    replay->path);
    if (version > RECORDING_VERSION)
        return fail(error, "%s is a recording of version %lld, and this ibqos reads up to %d",
                    replay->path, version, RECORDING_VERSION);
    replay->position.start = replay->position.now = replay->held_time;
    replay->position.simulated = simulated;
    return true;
}

static const struct port *busiest_port(const struct monitor *monitor)
{
    const struct port *busiest = NULL;
    double most = 0;
    fabric_each_port (port, monitor->session->fabric) {
        double load = round(100 * monitor_load(monitor, port).value);
        if (load > most) {
            most = load;
            busiest = port;
        }
    }
    return busiest;
}

static bool read_to_end(struct replay *replay, struct error *error)
{
    struct session *session = replay->monitor->session;
    enum line_outcome outcome;
    while ((outcome = hold_next(replay, error)) == LINE_HELD) {
        replay->position.now = fmax(replay->position.now, replay->held_time);
        if (!record_apply(replay->monitor, replay->held, replay->held_time, error))
            break;
    }
    if (outcome != LINE_END && outcome != LINE_CUT)
        return fail(error, "%s:%zu: %s", replay->path, replay->line_number, error->text);
    if (!session->fabric->local)
        return fail(error, "%s ends before it has described the fabric", replay->path);
    if (outcome == LINE_CUT)
        session_log(session, SEVERITY_WARNING, "%s is cut off in line %zu: opened up to there",
                    replay->path, replay->line_number--);
    fabric_index(session->fabric);
    const struct port *pushed = monitor_main_port(replay->monitor);
    replay->monitor->replayed_port = pushed ? pushed : busiest_port(replay->monitor);
    replay->line_count = replay->line_number;
    replay->target = replay->position.end = replay->position.now;
    return true;
}

struct replay *replay_open(struct monitor *monitor, const char *path, struct error *error)
{
    struct stat status;
    if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
        error_set(error, "cannot replay %s: it is not a regular file", path);
        return NULL;
    }
    FILE *file = fopen(path, "re");
    if (!file) {
        error_set(error, "cannot replay %s: %s", path, strerror(errno));
        return NULL;
    }
    struct replay *replay = xcalloc(1, sizeof *replay);
    replay->monitor = monitor;
    replay->path = xstrdup(path);
    replay->file = file;
    replay->line_count = SIZE_MAX;
    monitor->session->fabric = fabric_new();
    if (read_header(replay, error) && read_to_end(replay, error))
        return replay;
    replay_close(replay);
    fabric_free(monitor->session->fabric);
    monitor->session->fabric = NULL;
    return NULL;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    worker_stop(&replay->player);
    release_held(replay);
    fclose(replay->file);
    free(replay->path);
    free(replay);
}

/* The topology and the tables stay until their first records replace them. */
static void start_over(struct replay *replay)
{
    struct monitor *monitor = replay->monitor;
    struct port_list chosen = {0};
    events_clear(monitor);
    tracks_clear(monitor);
    monitor_chosen_ports(monitor, &chosen);
    vec_each (port, &chosen)
        track_remember(monitor, *port);
    vec_free(&chosen);

    release_held(replay);
    rewind(replay->file);
    replay->rewound = true;
    replay->line_number = 0;
    replay->position.now = replay->position.start;
}

/* At once, so that a link is lost when it was recorded so, however far a seek goes past that. */
static void follow_links(struct replay *replay)
{
    struct session *session = replay->monitor->session;
    if (replay->rewound)
        health_forget(session);
    replay->rewound = false;
    health_links(session);
}

/* False when nothing more is due. */
static bool play_one(struct replay *replay)
{
    struct error error;
    if (replay->target < replay->position.now)
        start_over(replay);
    if (!replay->held && hold_next(replay, &error) != LINE_HELD)
        release_held(replay);
    if (!replay->held || replay->held_time > replay->target)
        return false;
    replay->position.now = fmax(replay->position.now, replay->held_time);
    const struct fabric *fabric = replay->monitor->session->fabric;
    uint64_t topology = fabric->topology_revision;
    if (!record_apply(replay->monitor, replay->held, replay->held_time, &error))
        session_log(replay->monitor->session, SEVERITY_WARNING, "%s has changed: line %zu: %s",
                    replay->path, replay->line_number, error.text);
    release_held(replay);
    if (fabric->topology_revision != topology)
        follow_links(replay);
    return true;
}

void monitor_replay_skip(struct monitor *monitor, double seconds)
{
    struct replay *replay = monitor->replay;
    replay->target =
        fmin(fmax(replay->target + seconds, replay->position.start), replay->position.end);
    while (!replay->player.stopping && play_one(replay))
        lock_yield(&monitor->session->lock);
    replay->position.now = replay->target;
    /* While it plays, once a second is enough. */
    if (fabs(seconds) > 2 * FRAME_SECONDS || replay->target == replay->position.end ||
        fabs(replay->target - monitor->diagnostician.made_at) >= 1)
        diagnostician_update(monitor);
    monitor->revision++;
}

static void play(void *context)
{
    struct replay *replay = context;
    double last = monotonic_seconds();
    while (worker_rest(&replay->player, FRAME_SECONDS)) {
        double now = monotonic_seconds();
        bool seeking = replay->target != replay->position.now;
        if (!replay->position.paused && !seeking && replay->target < replay->position.end)
            monitor_replay_skip(replay->monitor, now - last);
        last = now;
    }
}

void replay_start(struct replay *replay)
{
    struct session *session = replay->monitor->session;
    monitor_replay_skip(replay->monitor, -INFINITY);
    if (!session->options.stepped_clock)
        worker_start(&replay->player, &session->lock, play, replay);
}

double monitor_replay_time(const struct monitor *monitor)
{
    return monitor && monitor->replay ? monitor->replay->position.now : 0;
}

bool monitor_replay_position(const struct monitor *monitor, struct replay_position *position)
{
    if (monitor->replay)
        *position = monitor->replay->position;
    return monitor->replay;
}

void monitor_replay_pause(struct monitor *monitor, bool paused)
{
    monitor->replay->position.paused = paused;
}

static struct label clock_text(double seconds)
{
    long whole = (long)(seconds + 1e-3);
    if (whole >= 3600)
        return label_printf("%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
    return label_printf("%ld:%02ld", whole / 60, whole % 60);
}

struct label replay_position_text(const struct replay_position *position)
{
    const char *state = position->now >= position->end ? "ended"
                        : position->paused             ? "paused"
                                                       : "playing";
    return label_printf("%s at %s of %s", state, clock_text(position->now - position->start).text,
                        clock_text(position->end - position->start).text);
}
