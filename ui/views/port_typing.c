/* Typing into the Port view. Each key is tried on this port, so that the draft shares follow;
 * Enter stages the result on the whole scope, and Esc leaves things as they were. */
#include "port.h"
#include "qos/arbiter/solve.h"

#include <ctype.h>

static struct label trimmed(const char *text)
{
    struct label word = label_printf("%s", text + strspn(text, " "));
    for (size_t length = strlen(word.text); length && word.text[length - 1] == ' ';)
        word.text[--length] = 0;
    return word;
}

static bool parse_value(const struct port_state *view, const char *text, struct edit *edit,
                        struct error *error)
{
    struct label word = trimmed(text);
    uint64_t value = VL_DROP;
    unsigned most = port_edit_maximum(view);
    bool drops = edit->kind == TABLE_SL2VL && (!strcmp(word.text, "-") || !strcmp(word.text, "15"));
    const char *what = edit->kind == TABLE_LIMIT ? "the limit"
                       : most == WEIGHT_MAX      ? "the weight"
                                                 : "the VL on this port";
    if (!drops && !text_to_uint(word.text, most, what, &value, error))
        return false;
    port_edit_set(view, edit, value);
    return true;
}

static bool stage_value(struct console *console, const char *text, bool preview,
                        struct error *error)
{
    const struct port_state *view = port_state_of(console);
    struct edit edit;
    return port_edit_at_cursor(view, &edit, error) && parse_value(view, text, &edit, error) &&
           port_stage(console, &edit, preview, error);
}

static bool stage_table(struct console *console, const char *text, bool preview,
                        struct error *error)
{
    struct edit edit;
    if (!port_edit_at_cursor(port_state_of(console), &edit, error))
        return false;
    return port_attributes[edit.kind].parse(text, &edit.value, error) &&
           port_stage(console, &edit, preview, error);
}

static bool stage_shares(struct console *console, const char *text, bool preview,
                         struct error *error)
{
    const struct session *session = console_session(console);
    struct port_state *view = port_state_of(console);
    struct wanted_shares wanted;
    struct solution worst;
    if (!solve_parse(text, &wanted, error))
        return false;
    struct port_list ports = *scope_begin_edit(view, session->workspace);
    if (preview)
        ports.count = 1;
    size_t staged =
        solve_stage(session->workspace, &ports, &wanted, session->options.low_turn, &worst, error);
    scope_end_edit(view, session->workspace);
    if (!staged || preview)
        return staged;
    uint16_t blocked = solve_blocked_vls(&ports, &worst);
    console_say(console, blocked || !worst.close_enough ? SEVERITY_WARNING : SEVERITY_NOTE,
                "Staged on %s: %s", text_count(staged, "port").text,
                solve_staged_text(&worst, blocked).text);
    return true;
}

static void undo_preview(struct console *console, struct port_state *view)
{
    struct workspace *workspace = console_session(console)->workspace;
    scope_begin_edit(view, workspace);
    workspace_restore_ports(workspace, view->typing.before, &(struct port_list){&view->port, 1});
    scope_end_edit(view, workspace);
}

static void preview(struct console *console, void *state, const char *text)
{
    struct port_state *view = state;
    struct error error;
    undo_preview(console, view);
    if (strcmp(text, view->typing.initial.text) != 0)
        view->typing.stage(console, text, true, &error);
}

static bool accept(struct console *console, void *state, const char *text, struct error *error)
{
    struct port_state *view = state;
    undo_preview(console, view);
    return !*trimmed(text).text || view->typing.stage(console, text, false, error);
}

static void begin(struct console *console, const char *prompt, const char *initial,
                  typed_stager *stage)
{
    struct port_state *view = port_state_of(console);
    snapshot_free(view->typing.before);
    view->typing.before = workspace_snapshot(console_session(console)->workspace);
    view->typing.stage = stage;
    error_set(&view->typing.initial, "%s", initial);
    console_input(console, &(struct question){prompt, initial, preview, accept});
}

void port_type_value(struct console *console, void *state)
{
    const struct port_state *view = port_state_of(console);
    const struct cursor *cursor = &view->cursor;
    struct edit edit;
    if (!port_edit_or_say(console, &edit))
        return;
    if (edit.kind <= TABLE_HIGH && cursor->entry >= edit.value.vlarb.count) {
        port_add_entry(console, state);
        return;
    }
    unsigned most = port_edit_maximum(view);
    struct label what =
        edit.kind == TABLE_LIMIT   ? label_printf("Limit")
        : edit.kind == TABLE_SL2VL ? label_printf("VL for SL%u", cursor->sl)
        : cursor->on_vl            ? label_printf("VL")
                        : label_printf("Weight for VL%u", edit.value.vlarb.entry[cursor->entry].vl);
    begin(console,
          label_printf("%s, 0-%u%s (now %u)", what.text, most,
                       edit.kind == TABLE_SL2VL ? " or 15 to drop" : "",
                       port_edit_value(view, &edit))
              .text,
          "", stage_value);
}

void port_type_table(struct console *console, void *state)
{
    struct edit edit;
    if (!port_edit_or_say(console, &edit))
        return;
    if (edit.kind == TABLE_LIMIT)
        port_type_value(console, state);
    else
        begin(console, table_kind_name(edit.kind), slot_format(edit.kind, &edit.value).text,
              stage_table);
}

void port_type_shares(struct console *console, void *state)
{
    (void)state;
    uint16_t lanes = port_mapped_vls(port_state_of(console)->port, STAGE_DRAFT);
    struct label which =
        lanes ? label_printf(" of VL%s", text_bit_ranges(lanes).text) : (struct label){""};
    begin(console, label_printf("Wanted shares%s, like 0=50 1=30 ...", which.text).text, "",
          stage_shares);
}

static bool accept_input(struct console *console, void *state, const char *text,
                         struct error *error)
{
    (void)console;
    struct port_state *view = state;
    struct label word = trimmed(text);
    uint64_t input = 0;
    if (*word.text &&
        !text_to_uint(word.text + (toupper((unsigned char)*word.text) == 'P'),
                      port_input_count(view->port) - 1, "the input port", &input, error))
        return false;
    view->has_lone_input = *word.text;
    view->cursor.input = view->lone_input = input;
    view->cursor.table = TABLE_SL2VL;
    return true;
}

void port_type_input(struct console *console, void *state)
{
    (void)state;
    unsigned inputs = port_input_count(port_state_of(console)->port);
    struct label prompt = label_printf("Input port, 0-%u (none folds the rows again)", inputs - 1);
    if (inputs > 1)
        console_input(console, &(struct question){prompt.text, .accept = accept_input});
    else
        console_say(console, SEVERITY_HINT, "Only a switch has a row for each input port.");
}
