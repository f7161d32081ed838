/* Putting the policy and the partitions in force: in the embedded master, or through OpenSM's
 * files. */
#include "pusher.h"

#include "sm/master.h"
#include "sm/session/files.h"

/* Files that mean what no file means, but that a policy's default overrules the partitions' SLs. */
static const char *const neutral_texts[CONFIG_FILES] = {
    [CONFIG_POLICY] = "qos-ulps\n    default : 0\nend-qos-ulps\n",
    [CONFIG_PARTITIONS] = "Default=0x7fff, ipoib : ALL=full;\n",
};

static struct slice neutral_text(enum config_file file)
{
    return (struct slice){neutral_texts[file], strlen(neutral_texts[file])};
}

static bool is_master(const struct attempt *attempt)
{
    return master_is_active(attempt->session->master);
}

static void take_qos_key(struct config *config, const struct config *from)
{
    if (config->settings.qos != from->settings.qos)
        config_set_key(config, "qos", from->settings.qos ? "TRUE" : "FALSE");
}

/* The embedded master writes no file, and has no other way to learn that QoS is on. */
unsigned policy_files_unpushed(const struct session *session)
{
    bool switches_qos =
        master_is_active(session->master) &&
        workspace_applied(session->workspace)->settings.qos != session->config->settings.qos;
    return workspace_unpushed_files(session->workspace) | switches_qos << CONFIG_OPENSM;
}

void policy_files_capture(struct attempt *attempt)
{
    const struct config *applied = workspace_applied(attempt->workspace);
    unsigned files = policy_files_unpushed(attempt->session);
    if (!is_master(attempt))
        files |= workspace_touched_files(attempt->workspace) &
                 workspace_unsaved_files(attempt->workspace);
    if (!files)
        return;
    struct config *after = config_copy(applied);
    config_assign(after, attempt->session->config, RULE_FILES);
    take_qos_key(after, attempt->session->config);
    record_add_files(&attempt->record, applied, after, files);
    config_free(after);
}

void file_plan_free(struct file_plan *plan)
{
    config_free(plan->disk);
    config_free(plan->wanted);
    config_free(plan->in_force);
    plan_free(&plan->kept);
}

/* The files as the attempt is to leave them, on disk or in the embedded master. */
static struct config *open_files(struct attempt *attempt, bool on_disk)
{
    struct file_plan *plan = &attempt->files;
    if (!on_disk && !plan->in_force)
        plan->in_force = config_copy(workspace_applied(attempt->workspace));
    if (on_disk && !plan->disk &&
        (plan->disk = session_read_files(attempt->session, attempt->error))) {
        plan->wanted = config_copy(plan->disk);
        plan->exact = ALL_FILES;
    }
    return on_disk ? plan->wanted : plan->in_force;
}

/* ---- A push ---- */

/* The operator carries the files to the master, and the tables go on without them. */
static bool offer_files(struct attempt *attempt)
{
    struct session *session = attempt->session;
    struct error *error = attempt->error;
    if (workspace_unsaved_files(attempt->workspace) & RULE_FILES) {
        char *folder = xasprintf("%s/export", state_path(session->state));
        bool exported =
            request_ask(attempt->request, "%s. Write the files to %s, to be copied there?",
                        error->text, folder)
                ? session_export_files(session, attempt->files.wanted, folder, error)
                : fail(error,
                       "not pushed: %s; save the files and copy them there, or give "
                       "--reload-command",
                       error->text);
        attempt_tell(attempt, "the policy is not in force until %s/* is copied to the master",
                     folder);
        free(folder);
        if (!exported)
            return false;
    } else {
        attempt_tell(attempt, "%s; copy the saved files there", error->text);
    }
    workspace_mark_applied(attempt->workspace, attempt->files.wanted, false);
    config_assign(attempt->files.wanted, attempt->files.disk, ALL_FILES);
    attempt->files.recorded = 0;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        attempt->record.files[file].changed = false;
    return true;
}

/* What is pushed again after an undo is fitted into the files as they have become. */
static bool change_files(struct attempt *attempt, struct config *files)
{
    struct record *record = &attempt->record;
    const struct config *saved = workspace_saved(attempt->workspace);
    bool again = attempt->files.edited_follow, on_disk = files == attempt->files.wanted;
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        if (!record->files[file].changed)
            continue;
        if (on_disk && !again && !slice_equal(config_text(files, file), config_text(saved, file)))
            return fail(
                attempt->error,
                "conflict: %s has changed on disk since it was read; nothing was written (\"reload "
                "--force\" drops your edits to the files, and \"save DIR\" writes them elsewhere)",
                config_path(files, file));
        if (on_disk && !again)
            config_set_text(files, file, record->files[file].after);
        else if (!record_change_file(record, file, false, files))
            return fail(attempt->error,
                        "conflict: its lines of %s have changed; nothing was written",
                        config_file_name(file));
    }
    return true;
}

/* Someone may have edited the files to what the operator wants, and not reloaded OpenSM. */
static void add_unread_files(struct attempt *attempt)
{
    const struct config *applied = workspace_applied(attempt->workspace);
    unsigned touched = workspace_touched_files(attempt->workspace);
    if (!is_master(attempt) &&
        probe_disagrees(attempt->session, workspace_saved(attempt->workspace), &(struct label){""}))
        record_add_files(&attempt->record, applied, applied, touched);
    else
        workspace_mark_applied(attempt->workspace, applied, false);
}

static bool check_qos_is_saved(struct attempt *attempt)
{
    const struct config *files = attempt->files.wanted;
    if (!files->settings.qos && files->documents[CONFIG_OPENSM].text &&
        attempt->record.files[CONFIG_POLICY].changed)
        attempt_tell(attempt,
                     "QoS is off in opensm.conf, so OpenSM reads no policy unless it has -Q");
    return attempt->files.wanted->settings.qos || !attempt->session->config->settings.qos ||
           fail(attempt->error, "not pushed: OpenSM reads no policy until qos TRUE is saved, and a "
                                "push never writes opensm.conf; save first");
}

bool policy_files_plan_push(struct attempt *attempt)
{
    struct record *record = &attempt->record;
    if (!record_files(record) && !attempt->files.edited_follow &&
        workspace_touched_files(attempt->workspace))
        add_unread_files(attempt);
    if (!record_files(record))
        return true;
    struct config *files = open_files(attempt, !is_master(attempt));
    if (!files || !change_files(attempt, files))
        return false;
    if (is_master(attempt))
        return true;
    if (!session_check_paths(attempt->session, record, attempt->error))
        return false;
    session_record_paths(attempt->session, record, files);
    attempt->files.exact = 0;
    attempt->files.recorded = record_files(record);
    enum opensm_place place = opensm_find(attempt);
    if (place != OPENSM_HERE)
        return place != OPENSM_REFUSED && !attempt->files.edited_follow && offer_files(attempt);
    attempt->files.reloads = true;
    return check_qos_is_saved(attempt) &&
           session_may_replace(attempt->session, attempt->files.disk, files, attempt->request,
                               attempt->error) &&
           reload_plan(attempt);
}

/* ---- An undo ---- */

/* For an undo that goes on with what it can do. */
static bool owe(struct attempt *attempt, bool *owed)
{
    attempt->debt = *attempt->error;
    return *owed = true;
}

/* A file that the push made cannot go once others have written in it. */
static bool neutralise(const struct file_change *change, enum config_file file,
                       struct config *files)
{
    bool overrules = false;
    vec_each (partition, &files->partitions.in_force)
        overrules |= file == CONFIG_POLICY && partition->sl;
    return file != CONFIG_OPENSM && !change->before.at && !overrules &&
           config_merge(files, file, change->after, neutral_text(file));
}

static bool reverse_file(const struct record *record, enum config_file file, struct config *files,
                         unsigned *exact)
{
    struct slice untouched = slice_copy(config_text(files, file));
    bool usable = !config_fatal_error(files, file),
         same = slice_equal(untouched, record->files[file].after);
    /* Their lines may stand in a section that ours made, or name a level of ours. */
    bool clean = (record_change_file(record, file, true, files) ||
                  neutralise(&record->files[file], file, files)) &&
                 (same || !usable || !config_fatal_error(files, file));
    if (!clean)
        config_set_text(files, file, untouched);
    *exact &= ~(!same << file);
    free((char *)untouched.at);
    return clean;
}

bool policy_files_reverse(struct attempt *attempt, const struct record *record, bool on_disk)
{
    if (!record_files(record))
        return true;
    if (on_disk && !session_check_paths(attempt->session, record, attempt->error))
        return false;
    struct config *files = open_files(attempt, on_disk);
    if (!files)
        return attempt->request->ends_trial && owe(attempt, &attempt->files_owed);
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        if (!record->files[file].changed)
            continue;
        if (reverse_file(record, file, files, &attempt->files.exact)) {
            attempt->files.recorded |= on_disk << file;
            continue;
        }
        error_set(attempt->error,
                  "conflict: the lines that it wrote in %s have been changed since, or built on",
                  config_path(files, file));
        if (!attempt->request->overwrite)
            return fail(
                attempt->error, "%s; nothing was written (%s)", attempt->error->text,
                attempt->rolls_back
                    ? "rollback --overwrite restores the rest"
                    : "undo --overwrite restores the rest, undo --forget passes over the push");
        owe(attempt, &attempt->files_owed);
    }

    return true;
}

static bool give_same_paths(const struct config *a, const struct config *b)
{
    return a->settings.qos == b->settings.qos && config_digest_paths(a) == config_digest_paths(b) &&
           !(config_differences(a, b) >> CONFIG_PARTITIONS & 1);
}

/* The master follows the saves that are reversed as it followed them when they were made. */
static void follow_reversed_saves(struct attempt *attempt)
{
    const struct file_plan *plan = &attempt->files;
    struct config *in_force = open_files(attempt, false);
    if (plan->disk->settings.qos != plan->wanted->settings.qos)
        take_qos_key(in_force, plan->wanted);
    if (config_digest_paths(in_force) == config_digest_paths(plan->wanted))
        config_assign(in_force, plan->wanted, 1U << CONFIG_POLICY);
}

bool policy_files_plan_undo(struct attempt *attempt)
{
    struct file_plan *plan = &attempt->files;
    if (attempt->rolls_back && plan->wanted &&
        !session_may_replace(attempt->session, plan->disk, plan->wanted, attempt->request,
                             attempt->error))
        return false;
    if (is_master(attempt)) {
        if (plan->wanted)
            follow_reversed_saves(attempt);
        return true;
    }
    if (attempt->record.owes_reload && !open_files(attempt, true))
        return false;
    /* A reload that an undo had begun may have been cut off, so there its text proves nothing. */
    bool needed =
        plan->wanted &&
        (attempt->record.owes_reload ||
         (attempt->rolls_back ? !give_same_paths(plan->disk, plan->wanted) : plan->recorded));
    if (plan->wanted && plan->disk->settings.qos && !plan->wanted->settings.qos)
        attempt_tell(attempt, "QoS is off again, so tables that OpenSM programmed outside these "
                              "pushes stay until their ports are reset");
    if (!needed)
        return true;
    enum opensm_place place = opensm_find(attempt);
    if (place == OPENSM_ABSENT)
        attempt_tell(attempt, "no master SM answers; the next one to start reads the old files");
    plan->reloads = place == OPENSM_HERE && reload_plan(attempt);
    return plan->reloads || place == OPENSM_ABSENT ||
           (attempt->request->ends_trial && owe(attempt, &attempt->reload_owed));
}

/* ---- Carrying it out ---- */

/* OpenSM keeps the last value of these when their line goes, and the default partition's SL when
 * its file goes. So it is first given files that spell the defaults out; NULL if none are needed.
 */
static struct config *explicit_defaults(const struct config *old, const struct config *new)
{

    struct config *files = config_copy(new);
    if (old->settings.line[SETTING_QOS] && !new->settings.line[SETTING_QOS] && !new->qos_forced)
        config_set_key(files, "qos", "FALSE");
    static const enum setting caps[] = {SETTING_MAX_OP_VLS, SETTING_MAX_OP_VLS_CA,
                                        SETTING_MAX_OP_VLS_SW, SETTING_MAX_OP_VLS_RTR};
    for (size_t i = 0; i < COUNT_OF(caps); i++)
        if (old->settings.line[caps[i]] && !new->settings.line[caps[i]])
            config_set_key(files, settings_name(caps[i]),
                           label_printf("%u", settings_vls_code(&new->settings, caps[i])).text);
    if (old->partitions.present && !new->partitions.present)
        config_set_text(files, CONFIG_PARTITIONS, neutral_text(CONFIG_PARTITIONS));
    if (config_differences(files, new))
        return files;
    config_free(files);
    return NULL;
}

static bool write_files(struct attempt *attempt, const struct config *old, const struct config *new,
                        enum backup backup, struct error *error)
{
    unsigned written;
    bool whole = session_write_files(attempt->session, old, new, backup, &written, error);
    struct config *disk = config_copy(old);
    unsigned follow = !attempt->files.edited_follow ? 0
                      : is_master(attempt)          ? 1U << CONFIG_OPENSM
                                                    : ALL_FILES;
    config_assign(disk, new, written);
    attempt->under_edits |= !workspace_mark_written(attempt->workspace, old, disk, follow);
    attempt->files.touched |= written;
    attempt->files_owed |= attempt->undoing && !whole;
    config_free(disk);
    return whole;
}

static bool put_on_disk(struct attempt *attempt, struct error *error)
{
    struct file_plan *plan = &attempt->files;
    struct config *first = plan->reloads ? explicit_defaults(plan->disk, plan->wanted) : NULL;
    session_journal_write(
        attempt->session, plan->disk, plan->wanted,
        (struct journal_write){.push = attempt->report->id, .rollback = attempt->rolls_back});
    bool put = write_files(attempt, plan->disk, first ? first : plan->wanted,
                           attempt->undoing ? BACKUP_IF_ROOM : BACKUP_NEEDED, error);
    if (!put || !plan->reloads) {
        config_free(first);
        return put;
    }
    plan->touched = true;
    put = reload_run(attempt, plan->recorded, error);
    attempt->reload_owed = attempt->undoing && !put;
    if (first && put)
        put = write_files(attempt, first, plan->wanted, BACKUP_NONE, error);
    else if (first)
        write_files(attempt, first, plan->wanted, BACKUP_NONE, &(struct error){""});
    config_free(first);
    return put;
}

static bool put_in_master(struct attempt *attempt, struct error *error)
{
    struct master *master = attempt->session->master;
    const struct config *files = attempt->files.in_force;
    attempt->request->progress->phase = "applying the policy";
    if (!attempt->undoing && !master_accepts(master, files, error))
        return false;
    attempt->files.touched = true;
    attempt->under_edits |=
        !workspace_mark_applied(attempt->workspace, files, attempt->files.edited_follow);
    bool put = master_follow_files(master, false, error);
    attempt->files_owed |= attempt->undoing && !put;
    attempt_tell(attempt, "real connections keep their SL until they reconnect");
    return put;
}

bool policy_files_put(struct attempt *attempt, struct error *error)
{
    const struct file_plan *plan = &attempt->files;
    bool new_in_force = plan->in_force &&
                        (!attempt->rolls_back ||
                         config_differences(plan->in_force, workspace_applied(attempt->workspace)));
    bool put = (!new_in_force || put_in_master(attempt, error)) &&
               (!plan->wanted || put_on_disk(attempt, error));
    /* Files that need no reload, or have no master to read them, are in force as they are. */
    if (plan->signalled || (plan->recorded && put && !is_master(attempt) && !attempt->reload_owed))
        workspace_mark_applied(attempt->workspace, workspace_saved(attempt->workspace), false);
    if (!plan->signalled)
        return put;
    struct error cause;
    if (reload_mend(attempt, &cause))
        return put;
    if (attempt->undoing)
        attempt_tell(attempt, "%s", cause.text);
    return put && fail(error, "%s", cause.text);
}

void policy_files_roll_back(struct attempt *attempt)
{
    struct file_plan *plan = &attempt->files;
    if (!plan->touched)
        return;
    struct file_plan tried = *plan;
    *plan = (struct file_plan){
        .reloads = tried.reloads, .edited_follow = tried.edited_follow, .kept = tried.kept};
    tried.kept = (struct plan){0};
    file_plan_free(&tried);
    attempt->undoing = true;
    plan_reverse(&attempt->record.reloaded);
    plan_chain(&plan->kept, &attempt->record.reloaded);
    if (policy_files_reverse(attempt, &attempt->record, !is_master(attempt)))
        policy_files_put(attempt, &attempt->debt);
    else
        owe(attempt, &attempt->files_owed);
}
