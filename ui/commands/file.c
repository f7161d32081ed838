/* `save` and `reload`. */
#include "qos/draft.h"
#include "sm/push.h"
#include "sm/read.h"
#include "sm/review.h"
#include "ui/command.h"

#include <sys/stat.h>

enum {
    ADOPTION_TRIES = 3
};

/* OpenSM reads its files again at every heavy sweep, so a bad one does harm unasked. */
static bool check_acceptable(const struct config *config, struct error *error)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const struct finding *fatal = config_fatal_error(config, file);
        if (fatal && document_is_dirty(&config->documents[file]))
            return fail(error, "not saved: %s:%u: %s Mend it, or use \"save --force\".",
                        config_file_name(file), fatal->line, fatal->message);
    }
    return true;
}

static bool read_live_tables(struct call *call)
{
    struct session *session = call->session;
    bool asked = call_flag(call, "live");
    if (!session->engine || !(asked || config_adopts_live(session->config, session->fabric)))
        return true;
    size_t unread = read_ports(session, NULL, READ_WHOLE | (asked ? READ_PORT_INFO : READ_MISSING),
                               PRIORITY_OPERATOR, &call->front->progress);
    if (call->front->progress.cancelled)
        return fail(&call->result, "cancelled; nothing was saved");
    return !unread || call_flag(call, "force") ||
           fail(&call->result, "not saved: %s could not be read; \"save --force\" leaves them out",
                text_count(unread, "port").text);
}

static bool is_same_folder(const char *file, const char *folder)
{
    char *own = xstrdup(file), *slash = strrchr(own, '/');
    if (slash)
        slash[1] = '\0';
    struct stat a, b;
    bool same = !stat(slash ? own : ".", &a) && !stat(folder, &b) && a.st_dev == b.st_dev &&
                a.st_ino == b.st_ino;
    free(own);
    return same;
}

/* Whether writing to the folder would replace one of the files that were loaded. */
static bool is_home(const struct config *config, const char *folder)
{
    bool home = false;
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const struct document *document = &config->documents[file];
        if (!document->stored || !document->path)
            continue;
        if (!is_same_folder(document->path, folder) ||
            strcmp(basename(document->path), config_file_name(file)) != 0)
            return false;
        home = true;
    }
    return home;
}

/* Files that do not exist yet belong with the others. */
static void keep_together(struct config *config, const char *folder)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        struct document *document = &config->documents[file];
        if (!document->stored && !config->follows_name[file]) {
            free(document->path);
            document->path = NULL;
        }
    }
    config_place(config, folder);
}

static const char *why_nothing(const struct session *session, const struct adoption *adoption)
{
    if (adoption->takes_live)
        return "the files give the ports what they hold";
    if (session_is_simulated(session))
        return "this run of ibqos has no unsaved edit or push";
    return "this run of ibqos has no unsaved edit or push; \"save --live\" takes in what the ports "
           "hold, such as pushes of earlier runs";
}

static void report_saved(struct call *call, char *const paths[CONFIG_FILES],
                         const struct adoption *adoption)
{
    struct error list = {""};
    json_t *files = json_array();
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        if (!paths[file])
            continue;
        text_sanitize(paths[file]);
        error_set(&list, "%s%s%s", list.text, *list.text ? ", " : "", paths[file]);
        json_array_append_new(files, json_string(paths[file]));
    }
    if (call->json)
        call_print_json(call, json_pack("{sO sI sI sb}", "files", files, "keys",
                                        (json_int_t)adoption->keys, "scopes",
                                        (json_int_t)adoption->scopes, "qos_switched_on",
                                        adoption->qos_switched_on));
    json_decref(files);
    if (!*list.text) {
        call_end(call, STATUS_OK, "nothing to save: %s", why_nothing(call->session, adoption));
        return;
    }
    if (adoption->qos_switched_on)
        error_set(&list, "%s; set qos TRUE", list.text);
    if (adoption->scopes)
        error_set(&list, "%s; %s in qos-setup, which only ibqos programs", list.text,
                  text_count(adoption->scopes, "scope").text);
    bool scratch = session_is_simulated(call->session) && !call->session->options.state_dir &&
                   strstr(list.text, state_path(call->session->state));
    call_end(call, STATUS_OK, "saved %s%s", list.text,
             scratch ? "; a simulation's folder goes when it ends, but \"save DIR\" keeps a copy"
                     : "");
}

/* A policy for a running OpenSM has to go where that looks. One made only for scopes need not,
 * and a simulation's scratch folder would be gone at the end. */
static void place_new_files(struct session *session, bool had_policy)
{
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++) {
        const struct document *document = &session->config->documents[file];
        if (document->text && !document->stored &&
            (session_is_simulated(session) || (file == CONFIG_POLICY && !had_policy)))
            config_place_beside_settings(session->config, file);
    }
}

static uint64_t model_revision(const struct session *session)
{
    const struct fabric *fabric = session->fabric;
    return session->config->revision + session->writes_begun +
           (fabric ? fabric->topology_revision + fabric->draft_revision : 0);
}

/* A copy of the files with the ports' tables in them, or NULL. Keys are answered meanwhile, so it
 * starts again if they change anything; the last try lets nobody in. */
static struct config *files_with_tables(struct call *call, struct adoption *adoption)
{
    struct session *session = call->session;
    for (unsigned tries = 1;; tries++) {
        uint64_t revision = model_revision(session);
        struct config *copy = config_copy(session->config);
        adoption->pause = tries < ADOPTION_TRIES ? session_pause(session) : (struct pause){0};
        bool adopted =
            !session->fabric || config_adopt_tables(copy, session->fabric, adoption, &call->result);
        bool current = revision == model_revision(session);
        if (adopted && current)
            return copy;
        config_free(copy);
        if (current)
            return NULL;
    }
}

static bool write_files(struct call *call, struct config *config, const char *folder,
                        const struct adoption *adoption)
{
    char *paths[CONFIG_FILES] = {NULL};
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const struct document *document = &config->documents[file];
        if (folder && document->text)
            paths[file] = xasprintf("%s/%s", folder, config_file_name(file));
        else if (!folder && document_is_dirty(document))
            paths[file] = xstrdup(config_path(config, file));
    }
    bool written =
        folder ? config_export(config, folder, &call->result) : config_save(config, &call->result);
    if (written)
        report_saved(call, paths, adoption);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        free(paths[file]);
    return written;
}

/* The files would go on giving the tables after the push has taken itself back. */
static bool check_no_trial(struct call *call)
{
    struct pusher *pusher = call->session->pusher;
    return !pusher || !pusher_awaits_confirmation(pusher) ||
           fail(&call->result, "not saved: the last push waits to be confirmed; confirm it first");
}

static bool may_switch_qos_on(struct call *call)
{
    struct label effect = label_printf(
        "QoS is off in opensm.conf. Saving turns it on, so OpenSM's next heavy sweep programs "
        "every port from the files%s",
        call->session->config->policy.present ? " and puts the policy in force" : "");
    return call_ask(call, "%s. Save anyway?", effect.text) ||
           fail(&call->result, "not saved: %s (\"save --force\" allows that)", effect.text);
}

static struct config *files_to_save_in_place(struct call *call, struct adoption *adoption)
{
    if (!check_no_trial(call) || !call_files_are_current(call))
        return NULL;
    struct config *files = files_with_tables(call, adoption);
    if (!files || !adoption->qos_switched_on || call_flag(call, "force") ||
        !call->session->config->documents[CONFIG_OPENSM].text)
        return files;
    /* The question waits, so they are made again. */
    config_free(files);
    return may_switch_qos_on(call) ? files_with_tables(call, adoption) : NULL;
}

/* These two free `files`. */
static bool save_copy(struct call *call, struct config *files, const char *folder,
                      const struct adoption *adoption)
{
    bool written = write_files(call, files, folder, adoption);
    if (written && adoption->scopes)
        error_set(&call->result, "%s, given this policy with -Y", call->result.text);
    config_free(files);
    return written;
}

static bool save_in_place(struct call *call, struct config *files, const char *folder,
                          const struct adoption *adoption)
{
    struct session *session = call->session;
    if (!call_flag(call, "force") && !check_acceptable(session->config, &call->result)) {
        config_free(files);
        return false;
    }
    bool had_policy = session->config->policy.present;
    if (folder)
        keep_together(session->config, folder);
    config_take_edits(session->config, files);
    place_new_files(session, had_policy);
    bool dirty = config_is_dirty(session->config);
    if (!write_files(call, session->config, NULL, adoption))
        return false;
    if (!dirty || !session->pusher)
        return true;
    pusher_note_save(session->pusher);
    size_t differing = pusher_count_off_files(session->pusher);
    if (differing)
        error_set(&call->result, "%s; the files now differ from %s (diff shows how)",
                  call->result.text, text_count(differing, "port").text);
    return true;
}

static enum status save(struct call *call)
{
    struct session *session = call->session;
    struct adoption adoption = {.takes_live = call_flag(call, "live")};
    if ((adoption.takes_live || !config_has_files(session->config)) && !call_attach(call))
        return STATUS_USAGE;
    if (session->fabric && !read_live_tables(call))
        return STATUS_FAILED;
    const char *folder = call->argc ? call->argv[0] : NULL;
    bool elsewhere = folder && !is_home(session->config, folder);
    struct config *files =
        elsewhere ? files_with_tables(call, &adoption) : files_to_save_in_place(call, &adoption);
    if (!files)
        return STATUS_FAILED;

    const struct fabric *fabric = session->fabric;
    bool leaves_rows = fabric && config_adopts_live(session->config, fabric) &&
                       draft_routing(fabric, session->config) == ROUTING_TORUS;
    if (!(elsewhere ? save_copy : save_in_place)(call, files, folder, &adoption))
        return STATUS_FAILED;
    if (leaves_rows)
        error_set(&call->result,
                  "%s; SL2VL is left out, since torus-2QoS makes it: add routing_engine",
                  call->result.text);
    return STATUS_OK;
}

static enum status reload(struct call *call)
{
    struct config *config = call->session->config;
    if (config_is_dirty(config) && !call_flag(call, "force") &&
        !call_ask(call, "Drop the unsaved edits to the files?"))
        return call_end(call, STATUS_FAILED,
                        "the files have unsaved edits; \"reload --force\" drops them");
    /* On a copy first, so that a file that cannot be read loses nothing. */
    struct config *trial = config_copy(config);
    bool readable = config_reload(trial, &call->result);
    config_free(trial);
    if (readable)
        review_drop_staged(call->session);
    if (!readable || !config_reload(config, &call->result))
        return STATUS_FAILED;
    size_t errors = findings_count(&config->findings, SEVERITY_ERROR);
    return call_end(
        call, STATUS_OK, "read the files again%s",
        errors ? label_printf("; \"check\" lists %s", text_count(errors, "error").text).text : "");
}

static const struct flag save_flags[] = {
    {"live", NULL, "also save the tables that the ports hold, where they differ from the files"},
    {"force", NULL,
     "save even a file that OpenSM would drop, or one in which QoS must be turned on"},
    {NULL},
};

static const struct flag reload_flags[] = {
    {"force", NULL, "drop unsaved edits without asking"},
    {NULL},
};

const struct command file_commands[] = {
    {"save", "[DIR]", "write the edits to OpenSM's files, or a copy of the files to DIR", 0, 1,
     COMMAND_WAITS | COMMAND_WRITES | COMMAND_JSON, save_flags, save},
    {"reload", "", "read OpenSM's files from disk again", 0, 0, COMMAND_WAITS | COMMAND_PROMPT_ONLY,
     reload_flags, reload},
    {NULL},
};
