/* Saving: the edits to the files, with the ports' tables folded into them. */
#include "sm/session/files.h"

#include "qos/config/side_files.h"
#include "qos/workspace/draft.h"
#include "sm/mad/read.h"
#include "sm/master.h"

#include <sys/stat.h>

enum {
    EXPORT_TRIES = 3
};

struct saving {
    struct session *session;
    const struct save_options *options;
    const struct push_request *request;
    struct save_report *report;
    /* Copies, since the disk is worked on without the lock. */
    struct config *saved, *edited, *files;
};

static bool read_live_tables(struct saving *saving)
{
    struct session *session = saving->session;
    struct progress *progress = saving->request->progress;
    bool asked = saving->options->takes_live;
    if (!session->engine || !(asked || workspace_exports_live(session->workspace)))
        return true;
    size_t unread = read_ports(session, NULL, READ_WHOLE | (asked ? READ_PORT_INFO : READ_MISSING),
                               PRIORITY_OPERATOR, progress);
    if (progress->cancelled)
        return fail(&saving->report->error, "cancelled; nothing was saved");
    return !unread || saving->request->force ||
           fail(&saving->report->error,
                "not saved: %s could not be read; \"save --force\" leaves them out",
                text_count(unread, "port").text);
}

static uint64_t model_revision(const struct session *session)
{
    return workspace_revision(session->workspace) +
           (session->fabric ? session->fabric->topology_revision : 0);
}

/* Keys are answered meanwhile, so it starts again if they change anything; the last try lets nobody
 * in. */
static bool make_files(struct saving *saving)
{
    struct session *session = saving->session;
    struct save_report *report = saving->report;
    report->leaves_rows = !saving->options->text_only &&
                          workspace_exports_live(session->workspace) &&
                          draft_routing(session->fabric, session->config) == ROUTING_TORUS;
    for (unsigned tries = 1; !saving->options->text_only; tries++) {
        uint64_t revision = model_revision(session);
        report->export = (struct table_export){saving->options->takes_live,
                                               tries < EXPORT_TRIES ? session_pause(session)
                                                                    : (struct pause){0}};
        config_free(saving->files);
        saving->files = workspace_export(session->workspace, &report->export, &report->error);
        if (revision == model_revision(session))
            break;
    }
    if (saving->options->text_only)
        saving->files = config_copy(session->config);
    saving->edited = config_copy(session->config);
    config_assign(saving->saved, workspace_saved(session->workspace), ALL_FILES);
    return saving->files;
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
static bool is_home(const struct config *saved, const char *folder)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const struct document *document = &saved->documents[file];
        if (document->text && (!document->path || !is_same_folder(document->path, folder) ||
                               strcmp(basename(document->path), config_file_name(file)) != 0))
            return false;
    }
    return config_has_files(saved);
}

static bool save_copy(struct saving *saving)
{
    const char *folder = saving->options->folder;
    if (!session_export_files(saving->session, saving->files, folder, &saving->report->error))
        return false;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (saving->files->documents[file].text)
            saving->report->paths[file] = xasprintf("%s/%s", folder, config_file_name(file));
    if (config_torus_document(saving->files))
        saving->report->torus_path =
            xasprintf("%s/%s", folder, config_torus_copy_name(saving->files));
    return true;
}

/* A policy for a running OpenSM has to go where that looks. One made only for scopes need not,
 * and a simulation's scratch folder would be gone at the end. */
static void place_new_files(struct saving *saving)
{
    struct config *files = saving->files;
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        if (saving->options->folder && !saving->saved->documents[file].text &&
            !files->follows_name[file]) {
            free(files->documents[file].path);
            files->documents[file].path = NULL;
            config_place(files, saving->options->folder);
        }
    }
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES && !saving->options->text_only;
         file++)
        if (files->documents[file].text && !saving->saved->documents[file].text &&
            (session_is_simulated(saving->session) ||
             (file == CONFIG_POLICY && !saving->edited->policy.present)))
            config_place_beside_settings(files, file);
}

/* OpenSM reads its files again at every heavy sweep, so a bad one does harm unasked. */
static bool check_acceptable(const struct saving *saving)
{
    unsigned edited =
        saving->options->text_only ? 0 : config_differences(saving->edited, saving->saved);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const struct finding *fatal = config_fatal_error(saving->edited, file);
        if (fatal && edited >> file & 1)
            return fail(&saving->report->error,
                        "not saved: %s:%u: %s Mend it, or use \"save --force\".",
                        config_file_name(file), fatal->line, fatal->message);
    }
    return true;
}

static bool may_switch_qos_on(const struct saving *saving)
{
    struct label effect =
        label_printf("QoS is off in opensm.conf. Saving turns it on, so OpenSM's next heavy sweep "
                     "programs every port from the files%s",
                     saving->edited->policy.present ? " and puts the policy in force" : "");
    return !saving->report->export.qos_switched_on ||
           !saving->edited->documents[CONFIG_OPENSM].text ||
           request_ask(saving->request, "%s. Save anyway?", effect.text) ||
           fail(&saving->report->error, "not saved: %s (\"save --force\" allows that)",
                effect.text);
}

static void switch_masters_qos_on(struct session *session)
{
    struct config *files = config_copy(workspace_applied(session->workspace));
    struct error error;
    config_set_key(files, "qos", "TRUE");
    workspace_mark_applied(session->workspace, files, false);
    config_free(files);
    if (!master_follow_files(session->master, false, &error))
        session_log(session, SEVERITY_WARNING, "%s", error.text);
}

static bool write_files(struct saving *saving)
{
    struct session *session = saving->session;
    struct save_report *report = saving->report;
    unsigned written;
    session_begin_writing(session);
    session_journal_write(session, saving->saved, saving->files, (struct journal_write){0});
    bool whole = session_write_files(session, saving->saved, saving->files, BACKUP_NEEDED, &written,
                                     &report->error);
    if (whole || written)
        workspace_mark_saved(session->workspace, saving->edited, saving->files, written);
    if (whole && report->export.qos_switched_on && master_is_active(session->master))
        switch_masters_qos_on(session);
    session_end_writing(session);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        const char *path = saving->files->documents[file].path,
                   *scratch = state_path(session->state);
        if (!(written >> file & 1))
            continue;
        report->paths[file] = xstrdup(path);
        report->in_scratch |= session_is_simulated(session) && !session->options.state_dir &&
                              !strncmp(path, scratch, strlen(scratch));
    }
    /* A policy that has only scopes is for ibqos alone. */
    unsigned for_master =
        saving->edited->policy.present ? written : written & ~(1U << CONFIG_POLICY);
    session_check_readers(session, saving->saved, saving->files, for_master, &report->unread);
    if (written && session->pusher)
        report->off_files = pusher_count_off_files(session->pusher);
    return whole;
}

static bool save_in_place(struct saving *saving)
{
    struct session *session = saving->session;
    if (!saving->request->force && !(check_acceptable(saving) && may_switch_qos_on(saving)))
        return false;
    lock_release(&session->lock);
    place_new_files(saving);
    lock_take(&session->lock);
    return session_may_replace(session, saving->saved, saving->files, saving->request,
                               &saving->report->error) &&
           write_files(saving);
}

/* The files would go on giving the tables after the push has taken itself back. */
bool session_may_save(struct session *session, struct error *error)
{
    if (session->pusher && pusher_sees_trial(session->pusher))
        return fail(error, "not saved: the last push waits to be confirmed; confirm it first");
    return session_files_are_current(session, error);
}

bool session_save(struct session *session, const struct save_options *options,
                  const struct push_request *request, struct save_report *report)
{
    struct saving saving = {session, options, request, report,
                            config_copy(workspace_saved(session->workspace))};
    if (session->pusher)
        pusher_refresh(session->pusher, &report->error);
    lock_release(&session->lock);
    report->is_copy = options->folder && !is_home(saving.saved, options->folder);
    lock_take(&session->lock);
    bool saved = (report->is_copy || session_may_save(session, &report->error)) &&
                 (options->text_only || read_live_tables(&saving)) && make_files(&saving) &&
                 (report->is_copy ? save_copy : save_in_place)(&saving);
    config_free(saving.saved);
    config_free(saving.edited);
    config_free(saving.files);
    return saved;
}

static bool replace_torus(struct session *session, const struct document *old, struct slice text,
                          struct error *error)
{
    lock_release(&session->lock);
    bool written = document_replace(old, text, error);
    lock_take(&session->lock);
    struct config *disk = written ? session_read_files(session, error) : NULL;
    if (!disk)
        return false;
    workspace_take_side_files(session->workspace, disk);
    config_free(disk);
    struct error fault;
    if (master_is_active(session->master) && !master_follow_files(session->master, false, &fault))
        session_log(session, SEVERITY_WARNING, "%s", fault.text);
    return true;
}

bool session_save_torus(struct session *session, const struct document *old, struct slice text,
                        const struct push_request *request, struct error *error)
{
    lock_release(&session->lock);
    bool read_only = !request->force && document_is_read_only(old);
    lock_take(&session->lock);
    bool saved =
        !read_only || request_ask(request, "%s is read-only. Replace it?", old->path) ||
        fail(error, "nothing was written: %s is read-only (--force replaces it)", old->path);
    if (saved) {
        session_begin_writing(session);
        saved = replace_torus(session, old, text, error);
        session_end_writing(session);
    }
    return saved;
}

void save_report_free(struct save_report *report)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        free(report->paths[file]);
    free(report->torus_path);
}
