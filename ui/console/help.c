/* The help, made from the tables of actions and commands. */
#include "frame.h"

enum {
    TERM_WIDTH = 15,
    NAME_WIDTH = 17,
    NAMES_FROM_WIDTH = 96
};

static const struct {
    const char *term, *meaning;
} glossary[] = {
    {"SL", "Service level, 0-15: the class that a sender puts on a packet. It never changes."},
    {"VL", "Virtual lane: one of a link's separate queues. Traffic mapped to VL15 is dropped."},
    {"SL2VL", "The map from SL to VL. A switch has one for each pair of input and output port."},
    {"VLArb", "The two tables, high and low, by which an output port picks the next VL to send. "
              "They matter only while the link is full, and cap nothing."},
    {"weight", "What one table entry may send in its turn, in units of 64 bytes, rounded up to "
               "whole packets. A VL with no weight in either table is blocked."},
    {"limit", "VLHighLimit: how much the high table may send, in units of 4096 bytes, before the "
              "low one gets a packet. 0 is one packet, and 255 is no limit."},
    {"MTU", "The largest payload of a packet on the link."},
    {"live", "What the ports report now."},
    {"draft", "Live, with your edits. An edited value is marked *."},
    {"push", "Writes the edits to the ports and reads them back. Undo takes it back."},
    {"save", "Writes the settings to OpenSM's files. Until then OpenSM may undo a push."},
    {"drift", "A port that no longer holds what was pushed, or what the files say."},
    {"scope", "The ports that an edit goes to."},
    {"predicted", "Worked out by ibqos's model of the arbiter, and marked ~ beside counters."},
    {"measured", "Read from counters. Folded figures are counted by SL, and added up by VL."},
    {"waits", "Ticks in which packets were ready and not sent. A VL waits for its turn on any full "
              "link; a port waits only when it can send nothing at all."},
    {"stalled", "The share of the time that a port waited, which needs the length of its tick. "
                "Lost is what it could have sent in that time."},
    {"root, branch", "The root of a congestion tree is the port that the others wait for. Branches "
                     "are the switch ports that wait, and hold back the senders behind them."},
    {"victim?", "A host that receives through a branch but is not behind the root. Counters show "
                "no flows, so it may be one, or not."},
    {"stale", "The node has stopped answering, so what is shown of it may be old."},
    {"SM, SA", "The subnet manager configures the fabric. Its administrator tells hosts which SL "
               "to use for a path, by the policy."},
    {"P_Key", "The number of a partition: a set of ports that may talk to one another."},
    {"ULP", "An upper-layer protocol, such as IPoIB, SRP or iSER."},
    {"ca swe sw0 rtr", "OpenSM's port types: adapters, a switch's external ports, a switch's own "
                       "port 0, and routers."},
    {"TARGET", "all, a port type, leaves, spines, level:N, a name or glob, gpu[01-16], NAME/P3, "
               "under:SWITCH, a GUID, lid:N, @group, or several with commas between."},
};

static void draw_row(struct pen *pen, const char *term, const char *text, const char *refusal)
{
    pen->x = 1;
    pen_print(pen, refusal ? ROLE_DIM : ROLE_KEY, "%s", term);
    if (pen->x > TERM_WIDTH)
        pen_newline(pen);
    pen->x = TERM_WIDTH + 1;
    if (refusal)
        pen_wrap(pen, ROLE_DIM, "%s (%s)", text, refusal);
    else
        pen_wrap(pen, ROLE_TEXT, "%s", text);
}

static void draw_actions(const struct console *console, struct pen *pen,
                         const struct action *actions)
{
    for (const struct action *action = actions; action && action->name; action++) {
        const char *keys = action->keys ? action->keys : "";
        if (*keys && keys_action(console, keys_first_code(keys)) != action)
            continue;
        struct pen text = *pen;
        if (pen->area.width >= NAMES_FROM_WIDTH) {
            text.area.width = NAMES_FROM_WIDTH - NAME_WIDTH;
            pen->x = text.area.width + 1;
            pen_print(pen, ROLE_DIM, ":%s", action->name);
        }
        draw_row(&text, *keys ? keys : label_printf(":%s", action->name).text, action->help,
                 action_refusal(console, action));
        *pen = pen_at(pen->area, 0, text.y);
    }
}

static void draw_command(struct pen *pen, const char *name, const char *arguments,
                         const char *summary, const char *refusal)
{
    bool takes_any = arguments && *arguments;
    draw_row(pen,
             label_printf("%s%s%s", name, takes_any ? " " : "", takes_any ? arguments : "").text,
             summary, refusal);
}

static void draw_commands(const struct console *console, struct pen *pen)
{
    const struct command *command;
    for (const struct console_command *own = console_commands; own->name; own++)
        draw_command(pen, own->name, own->arguments, own->summary, NULL);
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (!(command->traits & COMMAND_SHELL_ONLY))
            draw_command(pen, command->name, command->arguments, command->summary,
                         command->traits & COMMAND_WRITES ? console_write_refusal(console) : NULL);
    }
}

static void begin_section(struct pen *pen, const char *title)
{
    pen_newline(pen);
    pen_wrap(pen, ROLE_TITLE, "%s", title);
}

static void draw_help(struct console *console, struct pen *pen)
{
    const struct view *view = views[console->view];
    pen->area.width = clamp(pen->area.width, 0, NAMES_FROM_WIDTH + NAME_WIDTH);
    pen_wrap(pen, ROLE_TEXT, "%s", view->about ? view->about : "");
    if (console->session->options.read_only)
        pen_wrap(pen, ROLE_WARNING,
                 "This console is read-only: edits are what-ifs, and nothing can be written.");
    begin_section(pen, "Keys in this view");
    draw_actions(console, pen, view->actions);
    begin_section(pen, "Keys everywhere");
    draw_actions(console, pen, console_actions);
    for (size_t i = 0; i < COUNT_OF(motion_keys); i++)
        draw_row(pen, motion_keys[i].keys, motion_keys[i].help, NULL);
    begin_section(pen, "Commands, after : (help COMMAND lists one's flags)");
    draw_commands(console, pen);
    begin_section(pen, "Glossary");
    for (size_t i = 0; i < COUNT_OF(glossary); i++)
        draw_row(pen, glossary[i].term, glossary[i].meaning, NULL);
}

void help_open(struct console *console)
{
    if (console->pager.draw == draw_help)
        pager_close(&console->pager);
    else
        pager_open(console, label_printf("Help: the %s view", views[console->view]->name).text,
                   draw_help);
}
