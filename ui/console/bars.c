/* The status bar, the tabs and the key bar. */
#include "frame.h"
#include "qos/model/names.h"
#include "sm/master.h"
#include "sm/monitor/replay.h"
#include "sm/push.h"
#include "sm/session/health.h"
#include "sm/session/review.h"

enum {
    GAP = 2,
    ALWAYS = 0,
    LOWEST_RANK = 5,
    SHORT_NAME = 4, /* of a view */
    WHOLE_NAME = 20,
};

/* One of several things that share a line. Those of a higher rank go first when it is too short. */
struct piece {
    struct label key, text;
    enum role role;
    int rank, code;
    bool hidden;
};

struct pieces {
    struct piece at[BAR_KEYS];
    size_t count;
};

static void add_piece(struct pieces *pieces, struct piece piece)
{
    if (*piece.text.text && pieces->count < BAR_KEYS)
        pieces->at[pieces->count++] = piece;
}

static int piece_columns(const struct piece *piece)
{
    int key = text_columns(piece->key.text);
    return key + !!key + text_columns(piece->text.text) + GAP;
}

static void fit_pieces(struct pieces *pieces, int columns)
{
    for (size_t i = 0; i < pieces->count; i++)
        columns -= piece_columns(&pieces->at[i]);
    for (int rank = LOWEST_RANK; rank > ALWAYS; rank--) {
        for (size_t i = pieces->count; i-- && columns + GAP < 0;) {
            if (pieces->at[i].rank == rank) {
                pieces->at[i].hidden = true;
                columns += piece_columns(&pieces->at[i]);
            }
        }
    }
}

static struct label source_text(const struct session *session)
{
    struct replay_position replay;
    if (monitor_replay_position(session->monitor, &replay))
        return label_printf("replay of %s%s", basename(session->options.replay),
                            replay.simulated ? " (simulated)" : "");
    return label_printf("%s%s", session->transport->name, session->sim ? " (simulated)" : "");
}

static struct piece manager_piece(const struct session *session)
{
    struct master_health master = health_master(session);
    struct piece piece = {.text = health_master_text(master), .role = ROLE_TEXT, .rank = 2};
    struct replay_position position;
    if (monitor_replay_position(session->monitor, &position)) {
        piece.text = replay_position_text(&position);
    } else if (session->master) {
        enum severity severity = SEVERITY_NOTE;
        piece.text = master_status(session->master, &severity);
        piece.role = role_of_severity(severity);
    } else if (master.presence == MASTER_SILENT) {
        piece.text = label_printf("master SM silent");
    }
    if (health_master_is_lost(master)) {
        piece.role = ROLE_ERROR;
        piece.rank = ALWAYS;
    }
    return piece;
}

static void add_link_faults(struct pieces *pieces, const struct link_faults *faults)
{
    if (faults->lost)
        add_piece(pieces, (struct piece){.text = label_printf(
                                             "%s lost", text_count(faults->lost, "link").text),
                                         ROLE_ERROR});
    if (faults->degraded)
        add_piece(pieces,
                  (struct piece){.text = label_printf("%s degraded",
                                                      text_count(faults->degraded, "link").text),
                                 ROLE_WARNING,
                                 3});
}

static struct label census_text(struct census *census, const struct fabric *fabric)
{
    if (!census->taken || census->revision != fabric->topology_revision)
        *census = (struct census){fabric->topology_revision, true,
                                  fabric_count_nodes(fabric, NODE_SWITCH),
                                  fabric_count_nodes(fabric, NODE_CA)};
    return label_printf("%s, %s", text_count(census->switches, "switch").text,
                        text_count(census->hosts, "host").text);
}

static struct piece news_piece(struct session *session)
{
    enum severity severity = SEVERITY_NOTE;
    struct label text = {""};
    if (session->pusher)
        text = pusher_status(session->pusher, &severity);
    return (struct piece){
        .text = text, .role = severity <= SEVERITY_HINT ? ROLE_EDITED : role_of_severity(severity)};
}

void bars_draw_status(struct console *console, struct rect area)
{
    struct session *session = console->session;
    struct pieces pieces = {0};
    add_piece(&pieces, (struct piece){.text = {"ibqos"}, ROLE_TITLE, 4});
    if (!session->is_preview)
        add_piece(&pieces, (struct piece){.text = source_text(session), ROLE_TEXT, 1});
    if (session->is_preview)
        add_piece(&pieces,
                  (struct piece){.text = {"cached topology, being checked"}, ROLE_WARNING});
    else if (session->engine && engine_port_is_gone(session->engine))
        add_piece(&pieces, (struct piece){.text = {"PORT GONE: data is stale"}, ROLE_ERROR});
    else
        add_piece(&pieces, manager_piece(session));
    add_link_faults(&pieces, health_links(session));
    if (session->unanswered_links)
        add_piece(&pieces, (struct piece){.text = label_printf(
                                              "incomplete at %s",
                                              text_count(session->unanswered_links, "port").text),
                                          ROLE_WARNING});
    if (session->options.read_only)
        add_piece(&pieces, (struct piece){.text = {"read-only"}, ROLE_WARNING});
    if (session->options.record)
        add_piece(&pieces, (struct piece){.text = {"recording"}, ROLE_HINT, 3});
    add_piece(&pieces, (struct piece){.text = census_text(&console->census, session->fabric),
                                      ROLE_TEXT,
                                      LOWEST_RANK});
    struct piece news = news_piece(session);
    int news_columns = text_columns(news.text.text);
    /* Whether this is a simulation matters more than the end of a long piece of news. */
    fit_pieces(&pieces,
               area.width - 2 - clamp(news_columns + GAP * !!news_columns, 0, area.width - 22));

    canvas_fill(area, ROLE_STATUS_BAR);
    struct pen pen = pen_at(area, 1, 0);
    for (const struct piece *piece = pieces.at; piece < pieces.at + pieces.count; piece++) {
        if (!piece->hidden)
            pen_print(&pen, piece->role, "%s  ", piece->text.text);
    }
    pen.x = clamp(area.width - 1 - news_columns, pen.x, area.width);
    pen_print(&pen, news.role, "%s", news.text.text);
}

/* The columns of all tabs if each name has this many letters at most, and the open one's all. */
static int tabs_columns(const struct console *console, int letters)
{
    int columns = (int)strlen("[]") - 1;
    for (int id = 0; id < VIEW_COUNT; id++) {
        int name = text_columns(views[id]->name);
        columns += (int)strlen("1  ") + (id == (int)console->view ? name : clamp(name, 0, letters));
    }
    return columns;
}

void bars_draw_tabs(struct console *console, struct rect area)
{
    size_t count = review_error_count(console->session);
    struct label errors = count ? label_printf("%s%zu", glyph_of_severity(SEVERITY_ERROR), count)
                                : (struct label){""};
    int room = area.width - text_columns(errors.text), letters = WHOLE_NAME;
    int spare = room - tabs_columns(console, letters);
    if (spare < 0)
        letters = SHORT_NAME;
    bool cramped = tabs_columns(console, letters) > room;
    struct pen pen = pen_at(area, spare > 0, 0);
    for (int id = 0; id < VIEW_COUNT; id++) {
        int start = pen.x;
        if (id == (int)console->view) {
            pen_print(&pen, ROLE_TAB_ACTIVE, "[%d %.*s]", id, cramped ? letters : WHOLE_NAME,
                      views[id]->name);
        } else {
            pen_print(&pen, ROLE_KEY, "%d ", id);
            pen_print(&pen, ROLE_TAB, "%.*s", letters, views[id]->name);
        }
        if (id == VIEW_CHECKS)
            pen_print(&pen, ROLE_ERROR, "%s", errors.text);
        pen.x += spare > 2 * VIEW_COUNT ? 2 : 1;
        console->tabs[id] = (struct rect){area.x + start, area.y, pen.x - start, 1};
    }
}

static void add_key(struct pieces *pieces, const char *keys, const char *word, int rank)
{
    struct label name = label_printf("%.*s", (int)strcspn(keys, " "), keys);
    struct piece *last = pieces->count ? &pieces->at[pieces->count - 1] : NULL;
    if (last && !strcmp(last->text.text, word))
        last->key = label_printf("%s/%s", last->key.text, name.text);
    else
        add_piece(pieces, (struct piece){name, label_printf("%s", word), ROLE_TEXT, rank,
                                         keys_first_code(keys)});
}

static void add_action(const struct console *console, struct pieces *pieces,
                       const struct action *action, int rank)
{
    if (action && action->bar && action->keys && !action_refusal(console, action) &&
        keys_action(console, keys_first_code(action->keys)) == action)
        add_key(pieces, action->keys, action->bar, rank);
}

static void add_consoles_own(const struct console *console, struct pieces *pieces, const char *name,
                             int rank)
{
    const struct action *action = console_actions;
    while (strcmp(action->name, name) != 0)
        action++;
    add_action(console, pieces, action, rank);
}

static bool has_unsaved(const struct session *session)
{
    return workspace_unsaved_files(session->workspace) ||
           (session->pusher && pusher_summary(session->pusher).unsaved);
}

static void add_view_keys(const struct console *console, struct pieces *pieces)
{
    if (console->session->options.read_only && console->view != VIEW_LEARN)
        add_piece(pieces, (struct piece){.text = {"read-only"}, ROLE_WARNING});
    add_consoles_own(console, pieces, "push", ALWAYS);
    add_consoles_own(console, pieces, "undo", 1);
    add_consoles_own(console, pieces, "save", has_unsaved(console->session) ? 1 : 4);
    /* The Traffic view has a line for these, with handier keys. */
    if (console->session->options.replay && console->view != VIEW_TRAFFIC) {
        add_consoles_own(console, pieces, "replay-pause", 1);
        add_consoles_own(console, pieces, "replay-back", 1);
        add_consoles_own(console, pieces, "replay-on", 1);
    }
    size_t first = pieces->count;
    const struct view *view = views[console->view];
    for (const struct action *action = view->actions; action && action->name; action++) {
        if (!view->offers || view->offers(console, console->states[console->view], action))
            add_action(console, pieces, action, pieces->count < first + 3 ? 1 : 3);
    }
    add_consoles_own(console, pieces, "prompt", ALWAYS);
    add_consoles_own(console, pieces, "keys", ALWAYS);
    add_consoles_own(console, pieces, "quit", ALWAYS);
}

static void add_prompt_keys(const struct console *console, struct pieces *pieces)
{
    bool is_command = prompt_is_command(console);
    const struct command *command = is_command ? command_of_line(prompt_text()) : NULL;
    if (command) {
        add_piece(pieces, (struct piece){label_printf("%s %s", command->name,
                                                      command->arguments ? command->arguments : ""),
                                         label_printf("%s", command->summary), ROLE_DIM});
        return;
    }
    add_key(pieces, "Enter", is_command ? "run" : "accept", ALWAYS);
    add_key(pieces, "Esc", "cancel", ALWAYS);
    if (is_command) {
        add_key(pieces, "Tab", "complete", 1);
        add_key(pieces, "Up", "history", 1);
        add_key(pieces, "Ctrl-R", "search", 1);
    } else {
        const char *syntax = console->prompt.question.syntax;
        add_key(pieces, "Ctrl-U", "clear", 1);
        if (syntax)
            add_piece(pieces, (struct piece){.text = label_printf("%s", syntax), ROLE_HINT});
    }
}

static void add_current_keys(const struct console *console, struct pieces *pieces)
{
    if (console->prompt.open) {
        add_prompt_keys(console, pieces);
    } else if (console->dialog.question || console->runner.asking) {
        add_key(pieces, "y", "yes", ALWAYS);
        add_key(pieces, "n", "no", ALWAYS);
        add_key(pieces, "Esc", "no", ALWAYS);
    } else if (console->pager.draw) {
        add_key(pieces, "q", "close", ALWAYS);
        add_key(pieces, "Esc", "close", ALWAYS);
        add_key(pieces, "Down", "scroll", 1);
        add_key(pieces, "Up", "scroll", 1);
        if (console->pager.lines.count) {
            add_key(pieces, "Left", "sideways", 1);
            add_key(pieces, "Right", "sideways", 1);
        }
        add_key(pieces, "Space", "page", 1);
        add_key(pieces, "End", "the end", 2);
        add_consoles_own(console, pieces, "prompt", ALWAYS);
    } else {
        add_view_keys(console, pieces);
    }
}

void bars_draw_keys(struct console *console, struct rect area)
{
    struct pieces pieces = {0};
    add_current_keys(console, &pieces);
    fit_pieces(&pieces, area.width - 1);
    canvas_fill(area, ROLE_STATUS_BAR);
    struct pen pen = pen_at(area, 1, 0);
    console->bar_key_count = 0;
    for (const struct piece *piece = pieces.at; piece < pieces.at + pieces.count; piece++) {
        if (piece->hidden)
            continue;
        if (piece->code)
            console->bar_keys[console->bar_key_count++] = (struct bar_key){
                {area.x + pen.x, area.y, piece_columns(piece) - GAP, 1}, piece->code};
        if (*piece->key.text)
            pen_print(&pen, ROLE_KEY, "%s ", piece->key.text);
        pen_print(&pen, piece->role, "%s  ", piece->text.text);
    }
}
