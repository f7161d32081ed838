/* Edits to the files that carry on into the draft, so that one push makes the ports follow. */
#include "qos/config/subnet.h"
#include "qos/draft.h"
#include "sm/review.h"

struct restaging {
    struct fabric *fabric;
    struct subnet *before, *after;
    bool rows_guarded;
};

static bool restage_rows(const struct restaging *restaging, struct port *port,
                         const struct file_tables *old, const struct file_tables *new)
{
    if (!old->rows_differ && !new->rows_differ) {
        bool changed = memcmp(&old->row, &new->row, sizeof new->row) != 0;
        if (changed)
            draft_set_row(restaging->fabric, port, EVERY_INPUT, &new->row);
        return changed;
    }
    bool changed = false;
    for (unsigned input = 0; input < port_input_count(port); input++) {
        struct sl2vl was = subnet_port_row(restaging->before, port, input);
        struct sl2vl row = subnet_port_row(restaging->after, port, input);
        if (memcmp(&was, &row, sizeof row) != 0) {
            draft_set_row(restaging->fabric, port, (int)input, &row);
            changed = true;
        }
    }
    return changed;
}

static bool restage_port(const struct restaging *restaging, struct port *port)
{
    struct file_tables old, new;
    bool changed = false;
    subnet_port_tables(restaging->before, port, &old);
    subnet_port_tables(restaging->after, port, &new);
    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++) {
        const struct vlarb *table = arbitration_table(&new.arbitration, kind);
        if (new.programs[kind] &&
            memcmp(arbitration_table(&old.arbitration, kind), table, sizeof *table) != 0) {
            draft_set_vlarb(restaging->fabric, port, kind, table);
            changed = true;
        }
    }
    if (new.programs[TABLE_LIMIT] && old.arbitration.limit != new.arbitration.limit) {
        draft_set_limit(restaging->fabric, port, new.arbitration.limit);
        changed = true;
    }
    if (new.programs[TABLE_SL2VL] && !restaging->rows_guarded)
        changed |= restage_rows(restaging, port, &old, &new);
    return changed;
}

/* Only opensm.conf and qos-setup give tables. */
static bool may_change_tables(const struct config *before, const struct config *after)
{
    const struct document *old = &before->documents[CONFIG_OPENSM];
    const struct document *new = &after->documents[CONFIG_OPENSM];
    return before->policy.scopes.count || after->policy.scopes.count ||
           old->length != new->length ||
           (old->length && memcmp(old->text, new->text, old->length) != 0);
}

/* Stages what the files now give each port where that is not what `before` gave, and frees it. */
static size_t stage_changes(struct session *session, struct config *before)
{
    struct fabric *fabric = session->fabric;
    size_t staged = 0;
    if (fabric && may_change_tables(before, session->config)) {
        struct restaging restaging = {fabric, subnet_new(before, fabric, NULL),
                                      subnet_new(session->config, fabric, NULL),
                                      draft_guarded_routing(fabric, session->config)};
        fabric_each_port (port, fabric)
            if (port_carries_traffic(port) && restage_port(&restaging, port))
                staged += !tables_are_empty(&port->draft);
        subnet_free(restaging.before);
        subnet_free(restaging.after);
    }
    config_free(before);
    return staged;
}

size_t review_edit(struct session *session, const struct edits *edits)
{
    struct config *before = config_copy(session->config);
    config_edit(session->config, edits);
    return stage_changes(session, before);
}

size_t review_set_text(struct session *session, enum config_file file, const char *text,
                       size_t length)
{
    struct config *before = config_copy(session->config);
    config_set_text(session->config, file, text, length);
    return stage_changes(session, before);
}

/* Of the ports that get their table from one key. */
enum following {
    REACHES_NONE,
    NONE_FOLLOWS,
    SOME_FOLLOW,
};

static slot_value given_by(struct file_tables *files, enum table_kind kind, struct fabric *fabric)
{
    if (kind == TABLE_SL2VL)
        return fabric_sl2vl(fabric, &files->row);
    if (kind == TABLE_LIMIT)
        return slot_of_limit(files->arbitration.limit);
    return fabric_vlarb(fabric, arbitration_table(&files->arbitration, kind));
}

static bool follows(const struct port *port, enum table_kind kind, slot_value given)
{
    slot_value drafted = slot_get(&port->draft, kind);
    return given == (drafted ? drafted : slot_get(&port->live, kind));
}

static void count_followers(struct session *session, enum following keys[][TABLE_KINDS])
{
    struct subnet *subnet = subnet_new(session->config, session->fabric, NULL);
    bool rows_guarded = draft_guarded_routing(session->fabric, session->config);
    fabric_each_port (port, session->fabric) {
        struct file_tables files;
        if (!port_carries_traffic(port))
            continue;
        subnet_port_tables(subnet, port, &files);
        files.programs[TABLE_SL2VL] &= !rows_guarded;
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
            struct origin origin = files.written.origin[kind];
            if (origin.file != CONFIG_OPENSM || !files.programs[kind])
                continue;
            enum following *key = &keys[origin.type][kind];
            if (*key != SOME_FOLLOW)
                *key = follows(port, kind, given_by(&files, kind, session->fabric)) ? SOME_FOLLOW
                                                                                    : NONE_FOLLOWS;
        }
    }
    subnet_free(subnet);
}

static void restore_key(const struct config *config, const struct config *saved,
                        enum port_type type, enum table_kind kind, struct edits *edits)
{
    unsigned now = config->settings.keys[type].key[kind].line;
    unsigned then = saved->settings.keys[type].key[kind].line;
    struct slice text = document_line(&saved->documents[CONFIG_OPENSM], then);
    if (then)
        edits_replace(edits, CONFIG_OPENSM, (struct span){now, now}, "%.*s", (int)text.length,
                      text.at);
    else
        edits_delete(edits, CONFIG_OPENSM, (struct span){now, now});
}

void review_take_back_keys(struct session *session)
{
    struct config *config = session->config;
    if (!document_is_dirty(&config->documents[CONFIG_OPENSM]))
        return;
    enum following keys[PORT_ANY + 1][TABLE_KINDS] = {0};
    count_followers(session, keys);
    struct config *saved = config_copy(config);
    config_revert(saved);
    struct edits edits = {0};
    for (enum port_type type = 0; type <= PORT_ANY; type++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            if (keys[type][kind] == NONE_FOLLOWS)
                restore_key(config, saved, type, kind, &edits);
    config_edit(config, &edits);
    edits_free(&edits);
    config_free(saved);
}

bool review_apply_fix(struct session *session, const struct finding *finding,
                      const struct port_list *ports, struct error *result)
{
    const struct fix *fix = &finding->fix;
    if (!fix->description)
        return fail(result, "this finding has no fix that ibqos can choose for you");
    const struct finding *misread = check_fix_blocker(session->config, finding);
    if (misread)
        return fail(result, "mend %s first, since this fix builds on what OpenSM misreads there",
                    check_place(session->config, misread).text);
    if (fix->has_table) {
        struct edit edit = {fix->kind, fix->table, fix->limit, fix->row};
        struct staging staging;
        if (!draft_stage(session->fabric, session->config, ports ? ports : &finding->ports, &edit,
                         &staging, result))
            return false;
        error_set(result, "%s: %s", fix->description, staging_text(&staging).text);
        return true;
    }
    size_t staged = review_edit(session, &fix->edits);
    error_set(result, "%s: done in %s, not saved yet", fix->description,
              config_file_name(fix->edits.count ? fix->edits.at->file : finding->file));
    if (staged)
        error_set(result, "%s; staged on %s", result->text, text_count(staged, "port").text);
    return true;
}
