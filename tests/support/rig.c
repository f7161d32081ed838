#include "support/rig.h"

#include "qos/base/file.h"
#include "qos/model/target.h"
#include "sm/master.h"

static char *last_output;
static VEC(struct state *) folders;
static VEC(char *) paths;

__attribute__((destructor)) static void clean_up(void)
{
    vec_each (folder, &folders)
        state_close(*folder);
    vec_each (path, &paths)
        free(*path);
    vec_free(&folders);
    vec_free(&paths);
    free(last_output);
}

static void require(bool succeeded, const struct error *error)
{
    if (!succeeded)
        fail_msg("%s", error->text);
}

struct session *rig_open(struct session_options options)
{
    struct error error;
    bool has_fabric = options.demo || options.topology || options.sim || options.replay;
    options.files.no_defaults = true;
    if (!has_fabric) {
        options.ca = "no-such-adapter";
        options.state_dir = rig_folder();
    }
    struct session *session = session_open(&options, &error);
    require(session && (!has_fabric || session_attach(session, &error)), &error);
    return session;
}

struct session *rig_open_demo(const char *name)
{
    return rig_open((struct session_options){.demo = name, .stepped_clock = true});
}

struct port *rig_port(struct session *session, const char *target)
{
    struct error error;
    struct port_list ports = {0};
    require(target_ports(session->fabric, session->config, target, &ports, &error), &error);
    struct port *port = ports.at[0];
    vec_free(&ports);
    return port;
}

static struct rig_answer run(struct session *session, bool must_succeed, const char *format,
                             va_list args)
{
    char *line = xvasprintf(format, args), *output;
    size_t length;
    struct front_end front = {
        .session = session, .caller = CALLER_BATCH, .out = open_memstream(&output, &length)};
    struct rig_answer answer;
    answer.status = command_run_line(&front, line, &answer.result);
    command_flush_edits(&front);
    fclose(front.out);
    free(last_output);
    answer.output = last_output = output;
    if (must_succeed && answer.status != STATUS_OK)
        fail_msg("%s\n%s%s", line, output, answer.result.text);
    free(line);
    return answer;
}

const struct transport_ops *rig_transport_ops;

void rig_intercept(struct session *session, struct transport_ops own)
{
    static struct transport_ops ops;
    assert_ptr_not_equal(session->transport->ops, &ops);
    rig_transport_ops = session->transport->ops;
    ops = *rig_transport_ops;
    ops.send = own.send ? own.send : ops.send;
    ops.receive = own.receive ? own.receive : ops.receive;
    session->transport->ops = &ops; /* last, since a master's MAD thread never rests */
}

struct rig_answer rig_run(struct session *session, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct rig_answer answer = run(session, false, format, args);
    va_end(args);
    return answer;
}

struct rig_answer rig_ok(struct session *session, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct rig_answer answer = run(session, true, format, args);
    va_end(args);
    return answer;
}

const char *rig_folder(void)
{
    struct error error;
    struct state *folder = state_open_scratch(&error);
    require(folder, &error);
    *vec_add(&folders) = folder;
    return state_path(folder);
}

const char *rig_file(const char *folder, const char *name, const char *text)
{
    struct error error;
    char *path = xasprintf("%s/%s", folder, name);
    *vec_add(&paths) = path;
    require(file_replace(path, text, strlen(text), 0644, &error), &error);
    return path;
}

bool rig_logged(const struct session *session, const char *part)
{
    for (size_t i = 0; i < session->log_count && i < LOG_ENTRIES; i++)
        if (strstr(session->log[i].text, part))
            return true;
    return false;
}

void rig_sweep(struct session *session)
{
    struct error error;
    session_begin_writing(session);
    bool swept = master_sweep(session->master, &error);
    session_end_writing(session);
    if (!swept)
        fail_msg("%s", error.text);
}

void rig_set_text(struct session *session, enum config_file file, const char *text)
{
    workspace_set_text(session->workspace, file, (struct slice){text, text ? strlen(text) : 0});
}

void rig_load_text(struct session *session, enum config_file file, const char *text)
{
    struct config *files = config_copy(workspace_saved(session->workspace));
    config_set_text(files, file, (struct slice){text, text ? strlen(text) : 0});
    workspace_reload(session->workspace, files);
    config_free(files);
}
