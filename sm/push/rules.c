/* Putting the policy and the partitions in force: in the embedded master, or through OpenSM's
 * files. */
#include "sm/push/pusher.h"

#include "sm/master.h"
#include "sm/read.h"
#include "sm/sim.h"

static const struct config *in_force(const struct pusher *pusher)
{
    const struct master *master = pusher->session->master;
    return master_is_active(master) ? master_config(master) : pusher->in_force;
}

static struct file_text text_of(const struct config *config, enum config_file file)
{
    return (struct file_text){config->documents[file].text, config->documents[file].length};
}

static bool same_text(struct file_text a, struct file_text b)
{
    if (!a.bytes || !b.bytes)
        return a.bytes == b.bytes;
    return a.length == b.length && !memcmp(a.bytes, b.bytes, a.length);
}

static struct file_text copy_text(struct file_text text)
{
    if (text.bytes)
        text.bytes = memcpy(xcalloc(text.length + 1, 1), text.bytes, text.length);
    return text;
}

static bool is_edited(const struct pusher *pusher, enum config_file file)
{
    const struct config *config = pusher->session->config, *old = in_force(pusher);
    if (same_text(text_of(config, file), text_of(old, file)))
        return false;
    return file == CONFIG_PARTITIONS || document_is_dirty(&config->documents[file]) ||
           config_digest_paths(config) != config_digest_paths(old);
}

static void believe(struct pusher *pusher, struct config *config)
{
    config_free(pusher->in_force);
    pusher->in_force = config;
    pusher->rules_revision = 0;
}

/* Saved tables change the policy's text and not its meaning; an undo must not lose them. */
static void follow_saves(struct pusher *pusher)
{
    intent_update(&pusher->saved, pusher->session, true);
    const struct config *saved = pusher->saved.config, *old = pusher->in_force;
    if (!same_text(text_of(saved, CONFIG_POLICY), text_of(old, CONFIG_POLICY)) &&
        same_text(text_of(saved, CONFIG_PARTITIONS), text_of(old, CONFIG_PARTITIONS)) &&
        config_digest_paths(saved) == config_digest_paths(old))
        believe(pusher, config_copy(saved));
}

void pusher_follow_files(struct pusher *pusher)
{
    struct session *session = pusher->session;
    enum config_file file = config_changed_on_disk(session->config);
    if (file == CONFIG_FILES || config_is_dirty(session->config) ||
        !config_reload(session->config, &(struct error){""}))
        return;
    believe(pusher, config_copy(session->config));
    session_log(session, SEVERITY_NOTE, "%s has changed on disk, and was read again",
                config_path(session->config, file));
}

bool rules_are_edited(struct pusher *pusher)
{
    const struct session *session = pusher->session;
    /* A master's reload changes the tables or the session's files too. */
    uint64_t revision = 1 + session->config->revision + session->fabric->live_revision;
    if (pusher->rules_revision != revision) {
        follow_saves(pusher);
        pusher->rules_revision = revision;
        pusher->rules_edited =
            is_edited(pusher, CONFIG_POLICY) || is_edited(pusher, CONFIG_PARTITIONS);
    }
    return pusher->rules_edited;
}

bool rules_are_unsaved(struct pusher *pusher)
{
    const struct document *documents = pusher->session->config->documents;
    return !rules_are_edited(pusher) && (document_is_dirty(&documents[CONFIG_POLICY]) ||
                                         document_is_dirty(&documents[CONFIG_PARTITIONS]));
}

/* What a push would replace: the embedded master's copy, or else the file on disk. */
static struct file_text held_text(const struct session *session, enum config_file file)
{
    const struct document *document = &session->config->documents[file];
    if (master_is_active(session->master))
        return text_of(master_config(session->master), file);
    return (struct file_text){document->stored, document->stored_length};
}

/* `text` may be the config's own. */
static bool set_text(struct config *config, enum config_file file, struct file_text text)
{
    if (same_text(text, text_of(config, file)))
        return false;
    text = copy_text(text);
    config_set_text(config, file, text.bytes, text.length);
    free(text.bytes);
    return true;
}

bool pusher_revert_files(struct pusher *pusher)
{
    struct session *session = pusher->session;
    bool reverted = false;
    config_unsettle(session->config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (document_is_dirty(&session->config->documents[file]))
            reverted |= set_text(session->config, file, held_text(session, file));
    return reverted;
}

struct file_change pusher_file_change(const struct pusher *pusher, enum config_file file)
{
    struct file_text before = text_of(in_force(pusher), file);
    struct file_text after = text_of(pusher->session->config, file);
    return (struct file_change){!same_text(before, after), before, after};
}

/* The file itself may not exist yet. */
static struct file_text absolute_path(const struct session *session, enum config_file file)
{
    const char *path = session->config->documents[file].path;
    if (!path || master_is_active(session->master))
        return (struct file_text){0};
    const char *name = basename(path);
    char *folder = xasprintf("%.*s.", (int)(name - path), path), *real = realpath(folder, NULL);
    char *absolute = real ? xasprintf("%s/%s", real, name) : xstrdup(path);
    free(real);
    free(folder);
    return (struct file_text){absolute, strlen(absolute)};
}

void rules_capture(struct attempt *attempt)
{
    if (!rules_are_edited(attempt->pusher))
        return;
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++) {
        struct file_change change = pusher_file_change(attempt->pusher, file);
        if (change.changed)
            attempt->record.files[file] =
                (struct file_change){true, copy_text(change.before), copy_text(change.after),
                                     absolute_path(attempt->session, file)};
    }
}

static struct config *with_policy(const struct config *config, struct file_text policy)
{
    struct config *copy = config_copy(config);
    set_text(copy, CONFIG_POLICY, policy);
    return copy;
}

static bool give_same_paths(const struct config *config, struct file_text a, struct file_text b)
{
    struct config *one = with_policy(config, a), *other = with_policy(config, b);
    bool same = config_digest_paths(one) == config_digest_paths(other);
    config_free(one);
    config_free(other);
    return same;
}

void pusher_note_save(struct pusher *pusher)
{
    struct session *session = pusher->session;
    if (!master_is_active(session->master))
        return;
    session_begin_writing(session);
    const struct config *held = master_config(session->master);
    struct file_text saved = text_of(session->config, CONFIG_POLICY);
    if (!same_text(saved, text_of(held, CONFIG_POLICY)) &&
        config_digest_paths(session->config) == config_digest_paths(held)) {
        struct config *wanted = with_policy(held, saved);
        master_apply(session->master, wanted, &(struct error){""});
        config_free(wanted);
    }
    session_end_writing(session);
}

/* NULL bytes if the change has no certain place in the text. */
static struct file_text merged_text(struct file_text text, struct file_text from,
                                    struct file_text to)
{
    struct file_text merged = {0};
    if (text.bytes && from.bytes && to.bytes)
        merged.bytes = slice_merge((struct slice){text.bytes, text.length},
                                   (struct slice){from.bytes, from.length},
                                   (struct slice){to.bytes, to.length}, &merged.length);
    return merged;
}

void rules_rebase(struct attempt *attempt, bool undoing)
{
    struct file_change *change = &attempt->record.files[CONFIG_POLICY];
    struct file_text held = held_text(attempt->session, CONFIG_POLICY);
    struct file_text *from = undoing ? &change->after : &change->before;
    struct file_text *to = undoing ? &change->before : &change->after;
    if (!change->changed || same_text(held, *from) || same_text(held, *to) ||
        !give_same_paths(attempt->session->config, held, *from))
        return;
    struct file_text merged = merged_text(held, *from, *to);
    if (!merged.bytes)
        return;
    free(from->bytes);
    free(to->bytes);
    *from = copy_text(held);
    *to = merged;
}

enum config_file rules_conflict(const struct attempt *attempt)
{
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++) {
        const struct file_change *change = &attempt->record.files[file];
        struct file_text held = held_text(attempt->session, file);
        if (change->changed && !same_text(held, change->before) && !same_text(held, change->after))
            return file;
    }
    return CONFIG_FILES;
}

/* The operator carries the files to the master, and the tables go on without them. */
static bool offer_files(struct attempt *attempt)
{
    struct session *session = attempt->session;
    struct error *error = attempt->error;
    const struct document *documents = session->config->documents;
    struct label news = label_printf("%s; copy the saved files there", error->text);
    if (document_is_dirty(&documents[CONFIG_POLICY]) ||
        document_is_dirty(&documents[CONFIG_PARTITIONS])) {
        char *folder = xasprintf("%s/export", state_path(session->state));
        bool exported = attempt_ask(attempt, "%s. Write the files to %s, to be copied there?",
                                    error->text, folder)
                            ? config_export(session->config, folder, error)
                            : fail(error,
                                   "not pushed: %s; save the files and copy them there, or give "
                                   "--reload-command",
                                   error->text);
        news =
            label_printf("the policy is not in force until %s/* is copied to the master", folder);
        free(folder);
        if (!exported)
            return false;
    }
    attempt->news = news;
    believe(attempt->pusher, config_copy(session->config));
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++)
        attempt->record.files[file].changed = false;
    return true;
}

static bool check_same_files(const struct attempt *attempt)
{
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++) {
        struct file_text written = attempt->record.files[file].path;
        struct file_text ours = absolute_path(attempt->session, file);
        bool same = !written.bytes || same_text(written, ours);
        free(ours.bytes);
        if (!same)
            return fail(attempt->error, "that push wrote another %s; run this with %s %s",
                        config_file_name(file), file == CONFIG_POLICY ? "-Y" : "--partitions",
                        written.bytes);
    }
    return true;
}

/* ibqos reads past odd line ends, but OpenSM does not. */
static const struct finding *why_opensm_drops(const struct config *config, enum config_file file)
{
    vec_each (finding, &config->findings)
        if (finding->file == file && finding->rule == RULE_LINE_ENDS)
            return finding;
    return config_fatal_error(config, file);
}

/* An old fault counts too: while it is there, no edit to that file can take effect. */
static bool check_opensm_takes_files(const struct attempt *attempt)
{
    const struct config *config = attempt->session->config;
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++) {
        const struct finding *finding = why_opensm_drops(config, file);
        if (finding && attempt->record.files[file].changed)
            return fail(attempt->error,
                        "not pushed: OpenSM would drop %s (check --fix may mend it): line %u: %s",
                        config_path(config, file), finding->line, finding->message);
    }
    return true;
}

static const struct settings *saved_settings(const struct attempt *attempt)
{
    intent_update(&attempt->pusher->saved, attempt->session, true);
    return &attempt->pusher->saved.config->settings;
}

static bool check_qos_is_saved(const struct attempt *attempt)
{
    return saved_settings(attempt)->qos || !attempt->session->config->settings.qos ||
           fail(attempt->error,
                "not pushed: OpenSM reads no policy until qos TRUE is saved, and a push never "
                "writes opensm.conf, since it could not take that back; save first");
}

/* The reload also makes OpenSM read opensm.conf. */
static bool check_links_stay_up(const struct attempt *attempt)
{
    unsigned before = settings_max_lanes(&attempt->pusher->in_force->settings);
    unsigned after = settings_max_lanes(saved_settings(attempt));
    struct label harm = label_printf(
        "max_op_vls goes from %u to %u lanes with this reload, so OpenSM will bounce links", before,
        after);
    return before == after || attempt->request->disruptive ||
           attempt_ask(attempt, "%s. Push anyway?", harm.text) ||
           fail(attempt->error, "not pushed: %s (--disruptive allows that)", harm.text);
}

bool rules_prepare(struct attempt *attempt, bool undoing)
{
    struct session *session = attempt->session;
    if (!record_has_files(&attempt->record) || master_is_active(session->master))
        return true;
    if (session->options.read_only)
        return fail(attempt->error, "read-only: nothing is written");
    if (!(undoing ? check_same_files(attempt) : check_opensm_takes_files(attempt)))
        return false;
    read_managers(session);
    enum opensm_place place = opensm_find(attempt);
    if (place == OPENSM_HERE)
        return undoing || (check_qos_is_saved(attempt) && check_links_stay_up(attempt));
    return place == OPENSM_ELSEWHERE && !undoing && offer_files(attempt);
}

static bool put_in_master(struct attempt *attempt, const struct config *wanted, struct error *error)
{
    struct session *session = attempt->session;
    attempt->request->progress->phase = "applying the policy";
    attempt->files_touched = true;
    if (!master_apply(session->master, wanted, error))
        return false;
    attempt->news = label_printf("real connections keep their SL until they reconnect");
    if (session->sim) {
        lock_release(&session->lock);
        sim_reconnect_flows(session->sim);
        lock_take(&session->lock);
    }
    return true;
}

/* Through the session's files, which so keep up with the disk, and get their own texts back. */
static bool save_texts(struct config *config, const struct config *wanted, struct error *error)
{
    struct config *own = config_copy(config);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        set_text(config, file, text_of(wanted, file));
    bool saved = config_save(config, error);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        set_text(config, file, text_of(own, file));
    config_free(own);
    return saved;
}

/* Both lists are in the order of their pkeys. */
static bool moves_a_broadcast_group(const struct config *old, const struct config *new)
{
    size_t at = 0, count = old->partitions.in_force.count;
    const struct partition *before = old->partitions.in_force.at;
    vec_each (after, &new->partitions.in_force) {
        while (at < count && before[at].pkey < after->pkey)
            at++;
        if (at < count && before[at].pkey == after->pkey && before[at].ipoib && after->ipoib &&
            before[at].sl != after->sl)
            return true;
    }
    return false;
}

static bool put_in_opensm(struct attempt *attempt, const struct config *wanted, struct error *error)
{
    struct pusher *pusher = attempt->pusher;
    if (!save_texts(attempt->session->config, wanted, error))
        return false;
    attempt->files_touched = true;
    struct config *old = pusher->in_force;
    pusher->in_force = config_copy(wanted);
    bool taken = opensm_reload(attempt, error) && probe_confirm(attempt, old, wanted, error);
    if (taken && moves_a_broadcast_group(old, wanted))
        attempt->news = label_printf("%s; broadcast groups keep their SL until OpenSM restarts",
                                     attempt->news.text);
    config_free(old);
    return taken;
}

/* The journal holds no opensm.conf, so its edits stay out of a push: an undo would leave them in
 * force. The embedded master writes no file, and has no other way to learn that QoS is on. */
static bool goes_with_push(const struct session *session, enum config_file file)
{
    return file != CONFIG_OPENSM ||
           (master_is_active(session->master) &&
            master_config(session->master)->settings.qos != session->config->settings.qos);
}

/* The session's file keeps what was edited in it since, where that is on other lines. */
static void follow_change(struct attempt *attempt, enum config_file file, struct file_text from,
                          struct file_text to)
{
    struct config *config = attempt->session->config;
    struct file_text own = text_of(config, file);
    if (same_text(own, to))
        return;
    if (same_text(own, from)) {
        set_text(config, file, to);
        /* The other text may lack scopes that were saved. */
        config_unsettle(config);
        return;
    }
    struct file_text merged = merged_text(own, from, to);
    if (merged.bytes)
        set_text(config, file, merged);
    else
        attempt->under_edits = true;
    free(merged.bytes);
}

bool rules_put(struct attempt *attempt, enum rules_way way, struct error *error)
{
    struct session *session = attempt->session;
    struct config *wanted = config_copy(session->config);
    const struct file_change *changes = attempt->record.files;
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        if (changes[file].changed)
            set_text(wanted, file, way == RULES_PUSH ? changes[file].after : changes[file].before);
        else if (way != RULES_PUSH || !goes_with_push(session, file))
            set_text(wanted, file, held_text(session, file));
    }
    bool put = master_is_active(session->master) ? put_in_master(attempt, wanted, error)
                                                 : put_in_opensm(attempt, wanted, error);

    bool follows = attempt->files_touched && (way == RULES_UNDO || (way == RULES_PUSH && put));
    for (enum config_file file = 0; file < CONFIG_FILES && follows; file++)
        if (changes[file].changed)
            follow_change(attempt, file,
                          way == RULES_PUSH ? changes[file].before : changes[file].after,
                          text_of(wanted, file));
    attempt->pusher->rules_revision = 0;
    config_free(wanted);
    return put;
}
