/* Edits to the files that carry on into the draft, so that one push makes the ports follow. */
#include "qos/config/subnet.h"
#include "qos/draft.h"
#include "sm/review.h"

struct restaging {
    struct fabric *fabric;
    struct config *config;
    struct subnet *before, *after;
    bool rows_guarded;
    struct restaged counts;
};

/* Whether the port has an edit of that table that the old files did not stage. */
static bool has_own_edit(const struct port *port, enum table_kind kind,
                         const struct file_tables *old)
{
    slot_value drafted = slot_get(&port->draft, kind);
    if (!drafted)
        return false;
    if (kind == TABLE_SL2VL)
        return memcmp(drafted, &old->row, sizeof old->row) != 0;
    if (kind == TABLE_LIMIT)
        return port->draft.limit != old->arbitration.limit;
    return !vlarb_equal(drafted, arbitration_table(&old->arbitration, kind));
}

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

static bool restage_table(const struct restaging *restaging, struct port *port,
                          enum table_kind kind, const struct file_tables *old,
                          const struct file_tables *new)
{
    if (kind == TABLE_SL2VL)
        return !restaging->rows_guarded && restage_rows(restaging, port, old, new);
    if (file_tables_agree(old, new, kind))
        return false;
    if (kind == TABLE_LIMIT)
        draft_set_limit(restaging->fabric, port, new->arbitration.limit);
    else
        draft_set_vlarb(restaging->fabric, port, kind, arbitration_table(&new->arbitration, kind));
    return true;
}

static void restage_port(struct restaging *restaging, struct port *port)
{
    struct file_tables old, new;
    bool changed = false, replaced = false;
    subnet_port_tables(restaging->before, port, &old);
    subnet_port_tables(restaging->after, port, &new);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        bool had_own = has_own_edit(port, kind, &old);
        if (new.programs[kind] && restage_table(restaging, port, kind, &old, &new)) {
            config_unsettle_table(restaging->config, port, kind);
            changed = true;
            replaced |= had_own;
        }
    }
    restaging->counts.staged += changed && !tables_are_empty(&port->draft);
    restaging->counts.replaced += replaced;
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
static struct restaged stage_changes(struct session *session, struct config *before)
{
    struct fabric *fabric = session->fabric;
    struct restaged counts = {0};
    if (fabric && may_change_tables(before, session->config)) {
        struct restaging restaging = {fabric, session->config, subnet_new(before, fabric, NULL),
                                      subnet_new(session->config, fabric, NULL),
                                      draft_guarded_routing(fabric, session->config)};
        fabric_each_port (port, fabric)
            if (port_carries_traffic(port))
                restage_port(&restaging, port);
        counts = restaging.counts;
        subnet_free(restaging.before);
        subnet_free(restaging.after);
    }
    config_free(before);
    return counts;
}

struct label restaged_text(struct restaged counts)
{
    struct label text = {""};
    if (counts.staged)
        text = label_printf(" and staged on %s", text_count(counts.staged, "port").text);
    if (counts.replaced)
        text = label_printf("%s, in place of the unpushed edits to %s", text.text,
                            text_count(counts.replaced, "port").text);
    return text;
}

struct restaged review_edit(struct session *session, const struct edits *edits)
{
    struct config *before = config_copy(session->config);
    config_edit(session->config, edits);
    return stage_changes(session, before);
}

struct restaged review_set_text(struct session *session, enum config_file file, const char *text,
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
    struct restaged counts = review_edit(session, &fix->edits);
    error_set(result, "%s: done in %s%s, not saved yet", fix->description,
              config_file_name(fix->edits.count ? fix->edits.at->file : finding->file),
              restaged_text(counts).text);
    return true;
}
