/* The commands about counters, and the short ones among them. */
#include "sm/monitor/events.h"
#include "sm/monitor/replay.h"
#include "ui/commands/monitoring.h"

#include <math.h>

enum status call_end_sampling(struct call *call, const struct port_list *ports, size_t unanswered)
{
    struct label asked = text_count(ports->count, "port");
    if (!unanswered)
        return call_end(call, STATUS_OK, "%s sampled", asked.text);
    const char *cause = call->session->transport->limited_member ? LIMITED_MEMBER_CAUSE : "";
    if (unanswered < ports->count)
        return call_end(call, STATUS_OK, "%zu of %s did not answer: stale%s", unanswered,
                        asked.text, cause);
    return call_end(call, STATUS_FAILED, "none of %s answered%s", asked.text,
                    port_agent(ports->at[0])->lid
                        ? cause
                        : ": counters are read by LID, and no subnet manager has given any");
}

static enum status refuse_in_replay(struct call *call)
{
    return call_end(call, STATUS_USAGE, "%s is refused: this is a recording", call->command->name);
}

static enum status run_sample(struct call *call)
{
    struct port_list ports = {0};
    if (call->session->options.replay)
        return refuse_in_replay(call);
    if (!call_target(call, call->argc ? call->argv[0] : "all", &ports))
        return STATUS_USAGE;
    size_t unanswered = monitor_sample(call->session->monitor, &ports);
    enum status status = call_end_sampling(call, &ports, unanswered);
    call_judge_gaps(call, call->argc ? call->argv[0] : NULL, &call->result);
    vec_free(&ports);
    return status;
}

static enum status run_mark(struct call *call)
{
    const char *text = call->argv[0];
    size_t length = strlen(text);
    if (call->session->options.replay)
        return refuse_in_replay(call);
    if (length > EVENT_TEXT_LIMIT)
        return call_end(call, STATUS_USAGE, "a mark holds up to %d bytes", EVENT_TEXT_LIMIT);

    /* The text comes as typed, so that it may hold an apostrophe; people quote it all the same. */
    bool quoted =
        length > 2 && strchr("\"'", *text) && strchr(text + 1, *text) == text + length - 1;
    char *bare = xstrndup(text + quoted, length - 2 * (size_t)quoted);
    monitor_mark(call->session->monitor, bare);
    call_end(call, STATUS_OK, "marked: %s", text_sanitized(bare).text);
    free(bare);
    return STATUS_OK;
}

static enum status set_pins(struct call *call, bool pinned)
{
    struct monitor *monitor = call->session->monitor;
    struct port_list ports = {0}, changed = {0};
    if (!call_target(call, call->argv[0], &ports))
        return STATUS_USAGE;
    bool done = true;
    vec_each (port, &ports) {
        if (done && monitor_is_pinned(monitor, *port) != pinned) {
            done = monitor_pin(monitor, *port, pinned, &call->result);
            *vec_add(&changed) = *port;
        }
    }
    if (done)
        call_end(call, STATUS_OK, "%s %sned", text_count(changed.count, "port").text,
                 call->command->name);
    else
        vec_each (port, &changed)
            monitor_pin(monitor, *port, !pinned, &call->result);
    vec_free(&ports);
    vec_free(&changed);
    return done ? STATUS_OK : STATUS_USAGE;
}

static enum status run_pin(struct call *call)
{
    return set_pins(call, true);
}

static enum status run_unpin(struct call *call)
{
    return set_pins(call, false);
}

/* With no argument it turns `*on` over. */
static bool read_switch(struct call *call, bool *on)
{
    const char *word = call->argc ? call->argv[0] : *on ? "off" : "on";
    *on = !strcmp(word, "on");
    return *on || !strcmp(word, "off") ||
           fail(&call->result, "%s takes on or off, not \"%s\"", call->command->name, word);
}

static enum status run_clear_lanes(struct call *call)
{
    bool on = false;
    if (!read_switch(call, &on) || !monitor_clear_lanes(call->session->monitor, on, &call->result))
        return STATUS_USAGE;
    return call_end(call, STATUS_OK, "%s",
                    on ? "watched ports' VL counters are now cleared after each reading"
                       : "no counter is cleared any more");
}

static bool start_replay(struct call *call, struct replay_position *position)
{
    if (!call->session->options.replay)
        return fail(&call->result, "%s needs a recording: start with --replay FILE",
                    call->command->name);
    session_go_live(call->session);
    return monitor_replay_position(call->session->monitor, position);
}

static enum status end_at_position(struct call *call)
{
    struct replay_position position;
    /* The console shows it all the time, and a message would soon be out of date. */
    if (call->front->caller == CALLER_CONSOLE)
        return STATUS_OK;
    monitor_replay_position(call->session->monitor, &position);
    return call_end(call, STATUS_OK, "%s", replay_position_text(&position).text);
}

static enum status run_pause(struct call *call)
{
    struct replay_position position;
    if (!start_replay(call, &position) || !read_switch(call, &position.paused))
        return STATUS_USAGE;
    monitor_replay_pause(call->session->monitor, position.paused);
    return end_at_position(call);
}

/* "90", "1:30" or "1:02:03", in seconds; NAN if it is none of them. */
static double read_clock(const char *text)
{
    double seconds = 0;
    for (char *end; *text >= '0' && *text <= '9'; text = end + 1) {
        seconds = 60 * seconds + strtod(text, &end);
        if (*end != ':')
            return *end ? NAN : seconds;
    }
    return NAN;
}

static enum status run_seek(struct call *call)
{
    struct replay_position position;
    const char *text = call->argv[0];
    if (!start_replay(call, &position))
        return STATUS_USAGE;
    double skip = !strcmp(text, "start") ? -INFINITY
                  : !strcmp(text, "end") ? INFINITY
                  : *text == '+'         ? read_clock(text + 1)
                  : *text == '-'         ? -read_clock(text + 1)
                                         : position.start + read_clock(text) - position.now;
    if (isnan(skip))
        return call_end(call, STATUS_USAGE,
                        "\"%s\" is no time: give 90 or 1:30 from the start, +10, -10, start or end",
                        text);
    monitor_replay_skip(call->session->monitor, skip);
    return end_at_position(call);
}

static const struct flag counters_flags[] = {
    {"interval", "S", "seconds between readings (1); alone, it goes on until interrupted"},
    {"count", "N", "how many reports to print (1); 0 for no end"},
    {"format", "table|csv|json|prometheus", "json is JSON Lines, one port a line"},
    {"output", "FILE", "replace this file with each report, atomically"},
    {0},
};

static const struct flag compare_flags[] = {
    {"pushes", "N", "the last N pushes (1)"},
    {0},
};

static const struct flag results_flags[] = {
    {"format", "table|markdown|csv", "by default that of FILE's ending, .md or .csv, or a table"},
    {"output", "FILE", "write them to this file"},
    {0},
};

static const struct flag tune_flags[] = {
    {"run", "COMMAND", "measure by a benchmark that prints NAME VALUE for each VL or class"},
    {"seconds", "S", "how long each step reads the counters (2)"},
    {"steps", "N", "the most pushes to try (8)"},
    {0},
};

enum {
    IN_SESSION = COMMAND_FABRIC | COMMAND_PROMPT_ONLY,
    REPORTS = COMMAND_FABRIC | COMMAND_WAITS | COMMAND_JSON,
};

const struct command counter_commands[] = {
    {"counters", "[TARGET]", "ports' counters and rates, by VL where the device has them", 0, 1,
     COMMAND_WAITS | COMMAND_JSON | COMMAND_NAMED, counters_flags, run_counters},
    {"why", "[TARGET]", "why a change of weights moved nothing there, by the counters", 0, 1,
     REPORTS, NULL, run_why},
    {"compare", "[TARGET]", "rate, share and waiting of each VL, before and after a push", 0, 1,
     REPORTS, compare_flags, run_compare},
    {"results", "[TARGET]", "one table of the settings tried, against the measured shares", 0, 1,
     REPORTS, results_flags, run_results},
    {"tune", "TARGET VL=SHARE...", "push and measure until VLs or classes have these shares", 2,
     ANY_NUMBER, REPORTS | COMMAND_WRITES, tune_flags, run_tune},
    {"sample", "[TARGET]", "sweep these ports' counters once, now", 0, 1,
     IN_SESSION | COMMAND_WAITS, NULL, run_sample},
    {"mark", "TEXT", "put a note on the charts, in the recording and in the results", 1, 1,
     IN_SESSION | COMMAND_RAW_TAIL, NULL, run_mark},
    {"pin", "TARGET", "sample these ports often, and follow every push and run on them", 1, 1,
     IN_SESSION, NULL, run_pin},
    {"unpin", "TARGET", "let go of pinned ports", 1, 1, IN_SESSION, NULL, run_unpin},
    {"clear-lanes", "on|off", "read and clear watched ports' narrow per-VL counters", 1, 1,
     IN_SESSION | COMMAND_WRITES, NULL, run_clear_lanes},
    {"pause", "[on|off]", "stop a replay, or play on", 0, 1, IN_SESSION, NULL, run_pause},
    {"seek", "TIME", "move a replay to 90, 1:30, +10, -10, start or end", 1, 1,
     IN_SESSION | COMMAND_WAITS, NULL, run_seek},
    {0},
};
