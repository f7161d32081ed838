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

bool review_apply_fix(struct session *session, const struct finding *finding,
                      const struct port_list *ports, struct error *result)
{
    const struct fix *fix = &finding->fix;
    if (!fix->description)
        return fail(result, "this finding has no fix that ibqos can choose for you");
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
