/* The Policy view's side panes: the selected item, what is being typed, and the SA's queries. */
#include "names.h"
#include "policy_view.h"
#include "sm/master.h"

#include <inttypes.h>

enum {
    SOURCE_ROWS = 12,
    ROOMY_QUERY_COLUMNS = 76,
};

static const char *const grammar[ITEM_KINDS] = {
    [ITEM_RULE] =
        "Fields, with ; between: qos-level-name, and any of source, destination (groups), "
        "qos-class, service-id, pkey (ranges) and use. All must match.",
    [ITEM_ULP] = "SELECTOR : SL, with default; ipoib[, pkey R]; sdp|rds|iser[, port-num R]; srp, "
                 "target-port-guid R; any, service-id|pkey|source-port-guid|target-port-guid R.",
    [ITEM_LEVEL] =
        "Fields, with ; between: name, sl, and any of mtu-limit (1-5 for 256-4096 bytes), "
        "rate-limit (3 is 10 Gb/s, 7 is 40, 16 is 100), packet-life, pkey and use.",
    [ITEM_GROUP] =
        "Fields, with ; between: name, and any of port-guid, port-name (description/P1), "
        "pkey, partition, node-type (CA, SWITCH, ROUTER, ALL, SELF) and use.",
    [ITEM_PARTITION] = "NAME=PKEY[, ipoib, sl=N, mtu=CODE, rate=CODE, defmember=full] : MEMBERS; "
                       "a member is a port GUID, ALL, ALL_CAS or SELF, with =full or =limited.",
    [ITEM_KEY] = "Each table falls back by itself: the port type's key (after sw2sw's, swe's), the "
                 "plain key, "
                 "the built-in. An edit is staged on the ports that it reaches.",
    [ITEM_SCOPE] = "Fields, with ; between: group or across, then vlarb-low, vlarb-high and "
                   "vl-high-limit, or sl2vl-table. OpenSM ignores these; ibqos programs them.",
};

static void draw_grammar(struct pen *pen, int section)
{
    pen->x = 1;
    if (section >= ITEM_RULE && pen->y < pen->area.height)
        pen_wrap(pen, ROLE_DIM, "%s", grammar[section]);
}

/* A narrow key bar has no room for these. */
static void draw_more_keys(struct rect area)
{
    static const char *const keys[][2] = {{"t", "try a path"},
                                          {"m", "queries"},
                                          {"J/K", "move"},
                                          {"e", "$EDITOR"},
                                          {"z", "take back"}};
    struct pen pen = pen_at(area, 1, area.height - 1);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        pen_print(&pen, ROLE_KEY, "%s", keys[i][0]);
        pen_print(&pen, ROLE_DIM, " %s  ", keys[i][1]);
    }
}

static void draw_preview(struct pen *pen, const struct policy_state *state)
{
    const struct policy_preview *preview = &state->preview;
    pen_heading(pen, "As typed");
    if (*preview->refusal.text) {
        pen_print(pen, ROLE_ERROR, " %s ", glyph_of_severity(SEVERITY_ERROR));
        pen_wrap(pen, ROLE_TEXT, "%s", preview->refusal.text);
    }
    vec_each (finding, &preview->findings)
        if (pen->y < pen->area.height)
            finding_draw(pen, finding, NULL);
    draw_grammar(pen, state->cursor.section);
}

void policy_draw_detail(struct console *console, struct policy_state *state, struct rect area,
                        bool with_source)
{
    const struct config *config = console_session(console)->config;
    struct pen pen = pen_at(area, 0, 0);
    if (state->preview.open) {
        draw_preview(&pen, state);
        return;
    }
    if (policy_selected_class(console, state)) {
        policy_draw_class_detail(console, state, &pen);
        if (!with_source && pen.y < area.height)
            draw_more_keys(area);
        return;
    }
    const struct finding *finding = policy_selected_finding(console, state, 0);
    struct item item = {0};
    if (!policy_selected_item(console, state, &item)) {
        item.file = finding ? finding->file : item_kind_file(state->cursor.section);
        item.lines = finding ? (struct span){finding->line, finding->line} : (struct span){0};
    }
    pen_heading(&pen, "%s%s",
                finding_place(&(struct finding){.file = item.file, .line = item.lines.first}).text,
                workspace_unsaved_files(console_session(console)->workspace) >> item.file & 1
                    ? ", not saved"
                    : "");
    if (item.lines.last - item.lines.first >= SOURCE_ROWS)
        item.lines.last = item.lines.first + SOURCE_ROWS - 1;
    if (with_source || state->cursor.section == SECTION_STRAY)
        finding_draw_source(&pen, &config->documents[item.file], item.lines);
    pen.y += with_source && item.lines.first;

    bool offered = false;
    for (size_t i = 1; finding && pen.y < area.height; i++) {
        finding_draw(&pen, finding, offered ? NULL : "f");
        offered |= finding->fix.description != NULL;
        pen.y += with_source;
        finding = policy_selected_finding(console, state, i);
    }
    if (with_source || pen.y == 1)
        draw_grammar(&pen, state->cursor.section);
    if (!with_source && pen.y < area.height)
        draw_more_keys(area);
}

static struct label request_text(const struct master_query *query)
{
    if (query->has_service_id)
        return label_printf("service 0x%" PRIx64, query->service_id);
    if (query->qos_class >= 0)
        return label_printf("class %d", query->qos_class);
    return query->pkey >= 0 ? label_printf("pkey 0x%04x", query->pkey) : (struct label){""};
}

static void draw_query(struct pen *pen, const struct master_query *query, double now)
{
    bool roomy = pen->area.width >= ROOMY_QUERY_COLUMNS;
    double age = now > query->time ? now - query->time : 0;
    pen_right(pen, ROLE_DIM, 6, "%s ",
              age < 100    ? label_printf("%.0f s", age).text
              : age < 6000 ? label_printf("%.0f m", age / 60).text
                           : label_printf("%.0f h", age / 3600).text);
    int each = (pen->area.width / 3 - 3) / 2;
    pen_left(pen, ROLE_TEXT, pen->area.width / 3, "%s %s %s",
             query->source ? node_fitted(query->source->node, each).text : "?", glyph("→", "->"),
             query->destination ? node_fitted(query->destination->node, each).text : "?");
    if (roomy)
        pen_left(pen, ROLE_DIM, 19, " %s", request_text(query).text);
    if (query->sl < 0)
        pen_print(pen, ROLE_WARNING, " no path");
    else
        pen_left(pen, ROLE_TEXT, 5, " SL%d", query->sl);
    pen_print(pen, ROLE_DIM, " %s", query->rule.text);
    pen_newline(pen);
}

void policy_draw_queries(struct console *console, struct rect area)
{
    const struct session *session = console_session(console);
    struct pen pen = pen_at(area, 0, 0);
    if (!master_is_active(session->master)) {
        pen_heading(&pen, "Latest path queries");
        pen.x = 1;
        pen_wrap(&pen, ROLE_DIM,
                 "Hosts ask the master SM, which ibqos is not here. With --master it answers them, "
                 "and shows the queries and how often each rule has matched.");
        return;
    }
    pen_heading(&pen, "Latest path queries, of %" PRIu64, master_query_count(session->master));
    const struct master_query *query;
    for (size_t age = 0; pen.y < area.height && (query = master_latest_query(session->master, age));
         age++)
        draw_query(&pen, query, session_now(session));
}
