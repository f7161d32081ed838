/* What is left of each push that the journal calls live. */
#include "pusher.h"

#include "sm/mad/read.h"
#include "sm/master.h"
#include "sm/push/link.h"
#include "sm/session/files.h"

/* The worker rests this many times as long as a survey took. */
#define SURVEY_REST 10

/* A walk through the history, from the newest push. */
struct survey {
    struct session *session;
    struct progress *progress; /* NULL to go by what has been read */
    struct map kinds, links;   /* by port, the tables and the link's fields that later pushes set */
    struct config *files;      /* without the later pushes; NULL until needed, or if unreadable */
};

/* Returns how many ports may still hold their part of it. */
static size_t count_lost(struct survey *survey, struct plan *plan, size_t *lost)
{
    size_t held = 0;
    vec_each (change, plan) {
        unsigned *later = map_get(&survey->kinds, change->port->index),
                 kinds = slots_kinds(&change->after);
        if (!later)
            map_put(&survey->kinds, change->port->index, later = xcalloc(1, sizeof *later));
        slots_clear(&change->after, *later);
        *later |= kinds;
        lock_yield(&survey->session->lock);
    }
    if (survey->progress)
        read_planned_ports(survey->session, plan, survey->progress);
    vec_each (change, plan) {
        unsigned differ = slots_differ(change->port, &change->after, &change->port->live);
        *lost += differ != 0;
        held += (slots_kinds(&change->after) & ~differ) != 0;
        lock_yield(&survey->session->lock);
    }
    return held;
}

/* The field of an earlier push, or 0 if a later one has set it. */
static uint8_t unless_replaced(uint8_t field, uint8_t *later)
{
    uint8_t left = *later ? 0 : field;
    *later |= field;
    return left;
}

static size_t count_lost_links(struct survey *survey, const struct link_changes *links)
{
    struct port_list ends = {0};
    vec_each (link, links)
        *vec_add(&ends) = link->port;
    if (ends.count && survey->progress)
        read_ports(survey->session, &ends, READ_PORT_INFO, PRIORITY_OPERATOR, survey->progress);
    vec_free(&ends);

    size_t lost = 0;
    vec_each (link, links) {
        struct link_setting *later = map_get(&survey->links, link->port->index);
        if (!later)
            map_put(&survey->links, link->port->index, later = xcalloc(1, sizeof *later));
        struct link_setting left = {unless_replaced(link->after.width, &later->width),
                                    unless_replaced(link->after.speed, &later->speed),
                                    unless_replaced(link->after.speed_ext, &later->speed_ext),
                                    unless_replaced(link->after.vls, &later->vls)};
        lost += !link_holds(link->port, left);
    }
    return lost;
}

/* Takes its change out of the files, so that they are as the push before it left them. */
static bool has_lost_lines(struct survey *survey, const struct record *record)
{
    struct session *session = survey->session;
    bool as_master = master_is_active(session->master), lost = false;
    if (!as_master && !session_check_paths(session, record, &(struct error){""}))
        return false;
    if (!survey->files)
        survey->files = as_master ? config_copy(workspace_applied(session->workspace))
                                  : session_read_files(session, &(struct error){""});
    for (enum config_file file = 0; survey->files && file < CONFIG_FILES; file++) {
        uint64_t revision = survey->files->revision;
        record_change_file(record, file, true, survey->files);
        lost |= survey->files->revision == revision &&
                !slice_equal(record->files[file].before, record->files[file].after);
    }
    return lost;
}

static bool lived_in_master(const struct record *record)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (record_files(record) >> file & 1 && !record->files[file].path.length)
            return true;
    return record->links.count;
}

static struct push_remains survey_push(struct survey *survey, unsigned id)
{
    struct push_remains remains = {id};
    struct record record = {0};
    if (pusher_load(survey->session->pusher, id, true, &record, &(struct error){""})) {
        remains.lost = count_lost_links(survey, &record.links);
        size_t held = record.links.count - remains.lost;
        held += count_lost(survey, &record.plan, &remains.lost);
        remains.lines_lost = record_files(&record) && has_lost_lines(survey, &record);
        remains.all_lost = !held && (record_files(&record) ? remains.lines_lost : remains.lost);
        remains.ended = remains.all_lost && lived_in_master(&record);
    }
    record_free(&record);
    return remains;
}

/* Without the turn to write, it gives up when someone takes that. */
static void survey_history(struct pusher *pusher, struct progress *progress)
{
    struct session *session = pusher->session;
    struct survey survey = {session, progress};
    struct remains_list found = {0};
    uint64_t writes = session->writes_begun;
    const struct push_entry *head;
    for (size_t i = 0; writes == session->writes_begun && (head = pusher_history(pusher, i)); i++) {
        struct push_remains remains = {0};
        if (push_is_live(head->state) && !pusher->worker.stopping)
            remains = survey_push(&survey, head->id);
        if (remains.lost || remains.lines_lost)
            *vec_add(&found) = remains;
    }
    if (writes == session->writes_begun) {
        vec_free(&pusher->remains);
        pusher->remains = found;
    } else {
        vec_free(&found);
    }
    map_clear(&survey.kinds, free);
    map_clear(&survey.links, free);
    config_free(survey.files);
}

void pusher_read_remains(struct pusher *pusher, struct progress *progress)
{
    session_begin_writing(pusher->session);
    survey_history(pusher, progress);
    session_end_writing(pusher->session);
}

void remains_update(struct pusher *pusher)
{
    double start = monotonic_seconds();
    if (!pusher->remains_wanted || start < pusher->remains_due)
        return;
    pusher->remains_wanted = false;
    survey_history(pusher, NULL);
    pusher->remains_due = start + (monotonic_seconds() - start) * SURVEY_REST;
}

struct push_remains pusher_remains(struct pusher *pusher, const struct push_entry *entry)
{
    pusher->remains_wanted = true;
    vec_each (remains, &pusher->remains)
        if (remains->id == entry->id && push_is_live(entry->state))
            return *remains;
    return (struct push_remains){entry->id};
}
