/* This fabric's pushes, whichever program made them. */
#include "pusher.h"

#include "sm/mad/read.h"

bool push_is_live(enum push_state state)
{
    return state == PUSH_LIVE || state == PUSH_UNCONFIRMED;
}

void pusher_index_history(struct pusher *pusher)
{
    size_t latest = 0, flip_order = 0;
    bool open = false;
    pusher->history.count = pusher->flip_id = 0;
    vec_each (entry, &pusher->journal->entries) {
        if (!identity_matches(&entry->fabric, pusher->session))
            continue;
        enum push_state state = entry->head.state;
        *vec_add(&pusher->history) = entry->head;
        latest = entry->order > latest ? entry->order : latest;
        open |= state == PUSH_WRITING || state == PUSH_UNCONFIRMED;
        if ((state == PUSH_LIVE || state == PUSH_UNDONE) && !entry->head.bounces_links &&
            entry->order > flip_order) {
            flip_order = entry->order;
            pusher->flip_id = entry->head.id;
        }
    }
    pusher->held_elsewhere = open && !pusher->writer.count && writer_lock_is_taken(pusher->session);
    bool writing = pusher->busy || pusher->held_elsewhere;
    vec_each (head, &pusher->history)
        if (head->state == PUSH_WRITING &&
            !(writing && journal_find(pusher->journal, head->id)->order == latest))
            head->state = PUSH_CUT_OFF;
}

const struct push_entry *pusher_history(const struct pusher *pusher, size_t index)
{
    size_t count = pusher->history.count;
    return index < count ? &pusher->history.at[count - 1 - index] : NULL;
}

const struct push_entry *pusher_flip_entry(const struct pusher *pusher)
{
    vec_each (head, &pusher->history)
        if (head->id == pusher->flip_id)
            return head;
    return NULL;
}

void read_planned_ports(struct session *session, const struct plan *plan, struct progress *progress)
{
    struct port_list ports = {0};
    unsigned flags = 0;
    vec_each (change, plan) {
        const struct port_tables *tables = &change->after;
        *vec_add(&ports) = change->port;
        flags |= (tables->low ? READ_LOW : 0) | (tables->high ? READ_HIGH : 0) |
                 (tables->limit != LIMIT_UNKNOWN ? READ_PORT_INFO : 0) |
                 (tables->rows        ? READ_ALL_ROWS
                  : tables->every_row ? READ_SOME_ROWS
                                      : 0);
    }
    if (ports.count)
        read_ports(session, &ports, flags, PRIORITY_OPERATOR, progress);
    vec_free(&ports);
}

/* Another program's word is later than ours. Its undo of a push of ours is as good as our own. */
static void follow_change(struct pusher *pusher, unsigned id, bool undone)
{
    struct workspace *workspace = pusher->session->workspace;
    struct record record = {0};
    bool saved_since = undone && journal_has_save_after(pusher->journal, id);
    if (pusher_load(pusher, id, true, &record, &(struct error){""})) {
        if (undone)
            plan_reverse(&record.plan);
        vec_each (change, &record.plan) {
            unsigned ours = undone ? workspace_standing(workspace, change->port).pushed : 0;
            change->ours &= ours;
            change->off_files |= ~ours;
        }
        read_planned_ports(pusher->session, &record.plan, NULL);
        if (undone)
            workspace_undo_types(workspace, &record.types, false);
        workspace_undone(workspace, &record.plan, saved_since);
    }
    record_free(&record);
}

static enum push_state known_state(const struct pusher *pusher, unsigned id)
{
    vec_each (head, &pusher->history)
        if (head->id == id)
            return head->state;
    return PUSH_WRITING;
}

static int compare_orders(const void *a, const void *b)
{
    const struct journal_entry *one = *(struct journal_entry *const *)a,
                               *other = *(struct journal_entry *const *)b;
    return (one->order > other->order) - (one->order < other->order);
}

/* What this program does is in the history at once, so any other difference is someone else's. */
static void follow_others(struct pusher *pusher)
{
    VEC(const struct journal_entry *) changed = {0};
    vec_each (entry, &pusher->journal->entries) {
        enum push_state now = entry->head.state, then = known_state(pusher, entry->head.id);
        bool undone = now == PUSH_UNDONE || now == PUSH_OWED;
        if ((undone ? now != then : push_is_live(now) && !push_is_live(then)) &&
            identity_matches(&entry->fabric, pusher->session))
            *vec_add(&changed) = entry;
    }
    if (changed.count)
        qsort(changed.at, changed.count, sizeof *changed.at, compare_orders);
    vec_each (entry, &changed)
        follow_change(pusher, (*entry)->head.id, !push_is_live((*entry)->head.state));
    vec_free(&changed);
}

bool pusher_read_history(struct pusher *pusher, struct error *error)
{
    size_t damaged = pusher->journal->damaged;
    pusher->unreadable = !journal_refresh(pusher->journal, error);
    if (pusher->unreadable)
        return false;
    if (pusher->journal->damaged > damaged)
        session_log(pusher->session, SEVERITY_WARNING, "%s/journal: passed over %s",
                    state_path(pusher->session->state),
                    text_count(pusher->journal->damaged, "damaged line").text);
    const struct journal_entry *awaited = journal_find(pusher->journal, pusher->confirm_id);
    if (pusher->confirm_id && (!awaited || awaited->head.state == PUSH_LIVE)) {
        pusher->confirm_id = 0;
        if (!pusher->busy)
            writer_lock_release(&pusher->writer);
    }
    if (pusher->session->pusher)
        follow_others(pusher);
    pusher_index_history(pusher);
    return true;
}

bool pusher_refresh(struct pusher *pusher, struct error *error)
{
    session_begin_writing(pusher->session);
    bool read = pusher_read_history(pusher, error);
    session_end_writing(pusher->session);
    return read;
}

bool pusher_load(struct pusher *pusher, unsigned id, bool yields, struct record *record,
                 struct error *error)
{
    const struct journal_entry *entry = journal_find(pusher->journal, id);
    if (!entry)
        return fail(error, "the journal no longer has push %u", id);
    struct session *session = pusher->session;
    char *body = xstrdup(entry->body);
    bool decoded =
        record_decode(record, session->fabric, body, NULL, yields ? &session->lock : NULL, error);
    free(body);
    return decoded || fail(error, "push %u in the journal cannot be used: %s", id, error->text);
}
