/* Any bytes as a recording: it is refused, or it plays and can be questioned. */
#include "qos/base/file.h"
#include "sm/monitor/explain.h"
#include "sm/session/health.h"
#include "support/fuzz.h"
#include "ui/comparison.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

static void question(const struct session *session)
{
    const struct monitor *monitor = session->monitor;
    const struct event *event;
    struct explanation explanation;
    struct comparison comparison;
    struct comparison_table table;
    float values[8];
    fabric_each_port (port, session->fabric) {
        monitor_explain(monitor, port, &explanation);
        monitor_history(monitor, port, SERIES_TRANSMIT, EVERY_VL, 0.5, values, COUNT_OF(values));
        figure_count_text(monitor_waiting(monitor, port));
        if (!explanation.count)
            abort();
    }
    for (size_t i = 0; (event = monitor_event(monitor, i)); i++) {
        for (size_t j = 0; j < event->port_count; j++) {
            if (!monitor_compare(monitor, event, event_port(event, j), &comparison))
                abort();
            comparison_tabulate(&comparison, &(struct classes){0}, &table);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("recording", 0);
    struct label path = label_printf("/proc/self/fd/%d", fd);
    if (fd < 0 || !file_write_fd(fd, data, size))
        abort();

    struct error error;
    struct session *session = xcalloc(1, sizeof *session);
    session->options = (struct session_options){.replay = path.text, .stepped_clock = true};
    lock_init(&session->lock);
    lock_take(&session->lock);
    session->monitor = monitor_open(session, &error);
    if (session->monitor) {
        question(session);
        monitor_start(session->monitor);
        monitor_replay_skip(session->monitor, 1);
        question(session);
        monitor_replay_skip(session->monitor, INFINITY);
    }
    /* What opened must play without complaint; the one warning is of a cut. */
    if (session->log_count > 1)
        abort();
    monitor_close(session->monitor);
    health_free(session->health);
    fabric_free(session->fabric);
    free(session->log[0].text);
    lock_release(&session->lock);
    lock_destroy(&session->lock);
    free(session);
    close(fd);
    return 0;
}
