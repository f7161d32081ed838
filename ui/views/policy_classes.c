/* The Policy view's first section: the traffic classes, with what they want and what they get. */
#include "policy_view.h"
#include "sm/monitor.h"
#include "ui/commands/rate_limits.h"

#include <math.h>

enum {
    STEP_PERCENT = 5,
    PORTS_A_FRAME = 8192,
};

static void begin_pass(const struct session *session, struct policy_classes *known, uint64_t ports)
{
    known->checker = checker_new(session->config, session->fabric, session->options.low_turn);
    known->so_far = class_shares_new(known->list.count);
    known->next_port = 0;
    known->ports = ports;
}

static void end_pass(struct policy_classes *known)
{
    checker_free(known->checker);
    free(known->so_far);
    known->checker = NULL;
    known->so_far = NULL;
}

/* After an edit the shares are unknown until a pass ends. While only ports change, the last stay.
 */
void policy_refresh_classes(struct console *console, struct policy_classes *known)
{
    const struct session *session = console_session(console);
    const struct fabric *fabric = session->fabric;
    uint64_t edits = workspace_revision(session->workspace) + session->config->revision;
    uint64_t ports = 1 + fabric->live_revision + fabric->topology_revision;
    if (!known->least || known->edits != edits) {
        policy_forget_classes(known);
        *known = (struct policy_classes){.edits = edits};
        classes_list(session->config, &known->list);
        known->least = class_shares_new(known->list.count);
    }
    if (known->checker && !checker_is_current(known->checker))
        end_pass(known);
    if (known->checker || known->ports == ports)
        return;
    begin_pass(session, known, ports);
    policy_count_shares(console, known);
}

bool policy_count_shares(struct console *console, struct policy_classes *known)
{
    if (!known->checker || !checker_is_current(known->checker))
        return known->checker;
    class_shares_add(known->so_far, known->checker, known->next_port, PORTS_A_FRAME);
    known->next_port += PORTS_A_FRAME;
    if (known->next_port >= console_session(console)->fabric->ports.count) {
        memcpy(known->least, known->so_far, known->list.count * sizeof *known->least);
        end_pass(known);
    }
    return true;
}

void policy_forget_classes(struct policy_classes *known)
{
    end_pass(known);
    vec_free(&known->list);
    free(known->least);
}

const struct traffic_class *policy_selected_class(struct console *console,
                                                  struct policy_state *state)
{
    policy_refresh_classes(console, &state->classes);
    size_t index = state->cursor.index;
    return state->cursor.section == SECTION_CLASSES && index < state->classes.list.count
               ? &state->classes.list.at[index]
               : NULL;
}

/* Its part of what the selected port sends, by the SLs that are in force there. */
static struct label measured_text(struct console *console, const struct classes *classes,
                                  const struct traffic_class *class)
{
    const struct session *session = console_session(console);
    const struct port *port = console_port(console);
    uint16_t vls = class_vls(classes, class, port, STAGE_LIVE);
    if (!session->monitor || !vls || vls != class_vls(classes, class, port, STAGE_DRAFT))
        return label_printf("-");
    struct traffic traffic = monitor_traffic(session->monitor, port);
    double share = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        enum figure_kind kind = traffic.vl_transmit[vl].kind;
        if (vls >> vl & 1)
            share += kind == FIGURE_MEASURED || kind == FIGURE_FOLDED ? traffic_share(&traffic, vl)
                                                                      : NAN;
    }
    return isnan(share) ? label_printf("-") : label_printf("%.1f%%", 100 * share);
}

void policy_draw_class_heading(struct console *console, struct pen *pen)
{
    pen_left(pen, ROLE_TITLE, 27, "Classes");
    pen_print(pen, ROLE_DIM, "%9s%10s%10s on %s", "wanted", "predicted", "measured",
              port_name(console_port(console)).text);
}

void policy_draw_class(struct console *console, struct pen *pen, const struct policy_classes *known,
                       size_t index)
{
    const struct traffic_class *class = &known->list.at[index];
    const struct class_share *least = &known->least[index];
    pen_print(pen, ROLE_TEXT, "%s", pen->selected ? ">" : " ");
    pen_print(pen, ROLE_ERROR, "%s ", least->met ? " " : glyph_of_severity(SEVERITY_ERROR));
    pen_left(pen, ROLE_TEXT, 14, "%s", class->name.text);
    if (least->vls)
        pen_left(pen, role_of_vl(__builtin_ctz(least->vls)), 11, " SL%u%sVL%s", class->sl,
                 glyph("→", ">"), text_bit_ranges(least->vls).text);
    else
        pen_left(pen, ROLE_TEXT, 11, " SL%u", class->sl);
    pen_right(pen, ROLE_TEXT, 9, "%s",
              class_is_planned(class) ? class_wanted_text(class).text : "-");
    pen_right(pen, least->met ? ROLE_TEXT : ROLE_ERROR, 10, "%s",
              class_share_text(class, least).text);
    pen_right(pen, ROLE_TEXT, 10, "%s", measured_text(console, &known->list, class).text);
    pen_print(pen, ROLE_DIM, "  %s",
              class_match_text(console_session(console)->config, class).text);
}

static void say(struct pen *pen, enum role role, const char *text)
{
    pen->x = 1;
    if (pen->y < pen->area.height)
        pen_wrap(pen, role, "%s", text);
}

void policy_draw_class_detail(struct console *console, struct policy_state *state, struct pen *pen)
{
    const struct traffic_class *class = policy_selected_class(console, state);
    const struct class_share *least = &state->classes.least[state->cursor.index];
    struct label setting = class_host_setting(&state->classes.list, class);
    const char *caveat = class_caveat(console_session(console)->config, class);
    pen_heading(pen, "Class %s", class->name.text);
    if (!least->met)
        say(pen, ROLE_ERROR, "Not every port gives it what it wants: Enter, Enter plans it again.");
    json_t *caps = json_array();
    rate_limits_on_class(console_session(console), class, least, caps);
    char *cap = rate_limits_first(caps, "class");
    if (cap)
        say(pen, ROLE_WARNING, cap);
    free(cap);
    if (*setting.text)
        say(pen, ROLE_TEXT,
            label_printf("Where it picks its own SL, set %s on the hosts.", setting.text).text);
    if (caveat)
        say(pen, ROLE_WARNING, label_printf("Note: %s.", caveat).text);
    say(pen, ROLE_DIM,
        "Predicted: its least share of a full link on any port. + and - stage another share on "
        "all ports; a adds a class, such as lustre=30.");
}

/* The next multiple of the step, from what it wants or else from what it gets. */
struct label policy_class_step(struct console *console, struct policy_state *state,
                               const struct traffic_class *class, int direction)
{
    while (!(class->wanted > 0) && policy_count_shares(console, &state->classes))
        continue;
    double got = state->classes.least[state->cursor.index].share;
    double steps = 100 * (class->wanted > 0 ? class->wanted : isnan(got) ? 0 : got) / STEP_PERCENT;
    steps = direction > 0 ? floor(steps + 1e-6) + 1 : ceil(steps - 1e-6) - 1;
    return label_printf("%s=%g", class->name.text, fmin(fmax(steps * STEP_PERCENT, 1), 100));
}
