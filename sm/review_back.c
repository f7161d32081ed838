/* An edit to the files also stages tables. Whichever of the two is taken back, the other goes too,
 * or the next push or save would bring the change back. */
#include "qos/config/subnet.h"
#include "qos/draft.h"
#include "sm/review.h"

/* A table of one port that the unsaved edits to the files have changed. */
struct edited_table {
    struct port *port;
    enum table_kind kind;
    slot_value given; /* of SL2VL, the row for input 0 */
    struct origin origin, saved_origin;
};

typedef void table_visitor(struct session *session, const struct edited_table *table,
                           void *context);

static slot_value given_by(struct file_tables *files, enum table_kind kind, struct fabric *fabric)
{
    if (kind == TABLE_SL2VL)
        return fabric_sl2vl(fabric, &files->row);
    if (kind == TABLE_LIMIT)
        return slot_of_limit(files->arbitration.limit);
    return fabric_vlarb(fabric, arbitration_table(&files->arbitration, kind));
}

static void visit_edited_tables(struct session *session, const struct config *saved,
                                table_visitor *visit, void *context)
{
    struct fabric *fabric = session->fabric;
    struct subnet *edited = subnet_new(session->config, fabric, NULL);
    struct subnet *unedited = subnet_new(saved, fabric, NULL);
    bool rows_guarded = draft_guarded_routing(fabric, session->config);
    fabric_each_port (port, fabric) {
        struct file_tables now, then;
        if (!port_carries_traffic(port))
            continue;
        subnet_port_tables(edited, port, &now);
        subnet_port_tables(unedited, port, &then);
        now.programs[TABLE_SL2VL] &= !rows_guarded;
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            if (now.programs[kind] && !file_tables_agree(&now, &then, kind))
                visit(session,
                      &(struct edited_table){port, kind, given_by(&now, kind, fabric),
                                             now.written.origin[kind], then.written.origin[kind]},
                      context);
    }
    subnet_free(edited);
    subnet_free(unedited);
}

static struct config *saved_files(const struct session *session)
{
    struct config *saved = config_copy(session->config);
    config_revert(saved);
    return saved;
}

static void drop_if_staged(struct session *session, const struct edited_table *table, void *context)
{
    (void)context;
    if (slot_get(&table->port->draft, table->kind) == table->given)
        draft_revert_table(session->fabric, table->port, table->kind);
}

void review_drop_staged(struct session *session)
{
    if (!session->fabric || !config_is_dirty(session->config))
        return;
    struct config *saved = saved_files(session);
    visit_edited_tables(session, saved, drop_if_staged, NULL);
    config_free(saved);
}

/* Whether the edit to each key reaches any port, and whether one of those holds what it gives. */
struct following {
    bool reached[PORT_ANY + 1][TABLE_KINDS], followed[PORT_ANY + 1][TABLE_KINDS];
};

static void note_key(struct following *keys, struct origin origin, enum table_kind kind,
                     bool follows)
{
    if (origin.file != CONFIG_OPENSM)
        return;
    keys->reached[origin.type][kind] = true;
    keys->followed[origin.type][kind] |= follows;
}

static bool is_followed(const struct edited_table *table)
{
    slot_value drafted = slot_get(&table->port->draft, table->kind);
    return table->given == (drafted ? drafted : slot_get(&table->port->live, table->kind));
}

static void note_follower(struct session *session, const struct edited_table *table, void *keys)
{
    enum table_kind kind = table->kind;
    bool follows = is_followed(table);
    struct origin old = table->saved_origin;
    note_key(keys, table->origin, kind, follows);
    if (old.file == CONFIG_OPENSM && !session->config->settings.keys[old.type].key[kind].set)
        note_key(keys, old, kind, follows);
}

static void restore_key(const struct config *config, const struct config *saved,
                        enum port_type type, enum table_kind kind, struct edits *edits)
{
    unsigned now = config->settings.keys[type].key[kind].line;
    unsigned then = saved->settings.keys[type].key[kind].line;
    struct slice text = document_line(&saved->documents[CONFIG_OPENSM], then);
    if (!then)
        edits_delete(edits, CONFIG_OPENSM, (struct span){now, now});
    else if (!now)
        edits_insert(edits, CONFIG_OPENSM, then, "%.*s", (int)text.length, text.at);
    else
        edits_replace(edits, CONFIG_OPENSM, (struct span){now, now}, "%.*s", (int)text.length,
                      text.at);
}

/* As if it had been pushed what it holds, so that `save` writes the exception. */
static void keep_live_table(struct session *session, const struct edited_table *table, void *kept)
{
    struct port *port = table->port;
    if (is_followed(table) || slots_kinds(port, &port->draft) >> table->kind & 1)
        return;
    *(bool *)kept = true;
    if (slots_kinds(port, &port->pushed) >> table->kind & 1)
        return;
    if (table->kind == TABLE_SL2VL)
        port->pushed.every_row = port_common_row(port, STAGE_LIVE);
    else
        slot_set(port, &port->pushed, table->kind, slot_get(&port->live, table->kind));
    session->fabric->live_revision++;
}

void review_follow_draft(struct session *session)
{
    struct config *config = session->config;
    if (!document_is_dirty(&config->documents[CONFIG_OPENSM]))
        return;
    struct config *saved = saved_files(session);
    struct following keys = {0};
    visit_edited_tables(session, saved, note_follower, &keys);
    struct edits edits = {0};
    for (enum port_type type = 0; type <= PORT_ANY; type++)
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            if (keys.reached[type][kind] && !keys.followed[type][kind])
                restore_key(config, saved, type, kind, &edits);
    if (edits.count)
        config_unsettle(config);
    config_edit(config, &edits);
    bool kept = false;
    visit_edited_tables(session, saved, keep_live_table, &kept);
    if (kept)
        config_unsettle(config);
    edits_free(&edits);
    config_free(saved);
}
