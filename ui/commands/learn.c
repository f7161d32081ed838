/* `learn`: lists the lessons, or opens one. */
#include "ui/views/learn.h"

#include "ui/console.h"

static void print_lessons(struct call *call, const struct course *course)
{
    json_t *lessons = json_array();
    for (size_t i = 0; i < course->count; i++) {
        const struct lesson *lesson = course->at[i];
        if (!call->json)
            fprintf(call->out, "%2zu  %-14s %s\n", i + 1, lesson->name.text, lesson->title.text);
        json_array_append_new(lessons,
                              json_pack("{si ss ss ss?}", "number", (int)i + 1, "name",
                                        lesson->name.text, "title", lesson->title.text, "demo",
                                        *lesson->demo.text ? lesson->demo.text : NULL));
    }
    if (call->json)
        call_print_json(call, json_pack("{sO}", "lessons", lessons));
    json_decref(lessons);
}

/* With a file as its argument, this is how a teacher has it checked. */
static enum status list_lessons(struct call *call)
{
    struct course course = {0};
    struct error fault = {""};
    bool all_good;
    without_lock (&call->session->lock)
        all_good = course_load(&course, &fault);
    bool found = !call->argc ||
                 course_find(&course, call->argv[0], &call->session->lock, &call->result) >= 0;
    if (found)
        print_lessons(call, &course);
    course_free(&course);
    if (!found)
        return STATUS_USAGE;
    return all_good ? call_end(call, STATUS_OK, "%s", "")
                    : call_end(call, STATUS_FAILED, "%s", fault.text);
}

/* Finds the lesson before the screen opens, so that a mistake is an ordinary error. */
static bool find_demo(struct call *call, struct label *demo)
{
    struct course course = {0};
    struct error ignored; /* the view reports the bad files of the folder */
    course_load(&course, &ignored);
    int index = course_find(&course, call->argv[0], &call->session->lock, &call->result);
    if (index >= 0 && *course.at[index]->demo.text)
        *demo = course.at[index]->demo;
    course_free(&course);
    return index >= 0;
}

static void open_first(struct console *console, void *wanted)
{
    struct error error;
    if (!learn_open(console, wanted, &error))
        console_say(console, SEVERITY_ERROR, "%s", error.text);
}

static enum status run_console(struct call *call, struct session *session)
{
    struct console_options options = *call->front->screen;
    options.first_view = VIEW_LEARN;
    options.prepare = open_first;
    options.context = call->argc ? call->argv[0] : NULL;
    if (!session_attach(session, &call->result))
        return STATUS_USAGE;
    call->result = (struct error){""};
    return console_main(session, &options, &call->result);
}

/* Unless a fabric is named, a demo stands behind the lessons, and this host's port is left alone.
 */
static enum status open_screen(struct call *call)
{
    struct session_options options = call->session->options;
    struct label demo = {"default"};
    if (call->argc && !find_demo(call, &demo))
        return STATUS_USAGE;
    if (call->session->sim || options.replay || options.ca || options.ca_port)
        return run_console(call, call->session);

    options.demo = demo.text;
    lock_release(&call->session->lock);
    struct session *session = session_open(&options, &call->result);
    enum status status = session ? run_console(call, session) : STATUS_USAGE;
    if (session)
        session_close(session);
    lock_take(&call->session->lock);
    return status;
}

static enum status run_learn(struct call *call)
{
    if (call_flag(call, "list") || call->json)
        return list_lessons(call);
    if (call->front->caller == CALLER_SHELL)
        return open_screen(call);
    if (call->front->caller == CALLER_BATCH)
        return call_end(call, STATUS_USAGE, "a lesson needs the screen; here there is only --list");
    if (!learn_open(call->front->context, call->argc ? call->argv[0] : NULL, &call->result))
        return STATUS_USAGE;
    return call_end(call, STATUS_OK, "%s", "");
}

static const struct flag learn_flags[] = {
    {"list", NULL, "print the lessons, one a line; a file given as LESSON is checked too"},
    {0},
};

const struct command learn_commands[] = {
    {"learn", "[LESSON]", "lessons on arbitration: by number, by name or from a file", 0, 1,
     COMMAND_JSON, learn_flags, run_learn},
    {0},
};
