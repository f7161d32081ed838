/* Whether `diff` and `history` tell the truth. */
#include "internal.h"

static bool is_listed(const json_t *differences, unsigned cell)
{
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        const json_t *ports = json_object_get(difference, "ports");
        if (strcmp(text_in(difference, "table"), table_kind_name(cell_kind(cell))) != 0)
            continue;
        for (size_t j = 0; j < json_array_size(ports); j++)
            if (!strcmp(text_in(json_array_get(ports, j), "node"), cell_port(cell)->node) &&
                number_in(json_array_get(ports, j), "port") == cell_port(cell)->number)
                return true;
    }
    return false;
}

static void check_diff(struct judge *judge)
{
    struct sequence_reply reply = run_and_tell(judge, "diff --json");
    json_t *answer = json_of(&reply);
    bool off[PORT_CELLS] = {0}, any = false;
    each_port_cell (cell)
        if (!is_as_filed(&judge->now, cell))
            any = off[cell - cell % PORT_SLOTS + cell_kind(cell)] = true;
    each_port_cell (cell)
        if (cell % PORT_SLOTS < TABLE_KINDS)
            expect_rule(judge, is_listed(json_object_get(answer, "differences"), cell) == off[cell],
                        label_printf("diff tells that %s is %s the files", cell_name(cell).text,
                                     off[cell] ? "off" : "as in")
                            .text);
    expect_rule(judge, any ? !reply.ok : reply.ok || judge->stale, "diff's status tells the truth");
    json_decref(answer);
}

struct label history_state(struct judge *judge, unsigned number)
{
    struct sequence_reply reply = judge->world->run(judge->world, "history --json");
    json_t *answer = json_of(&reply), *pushes = json_object_get(answer, "pushes");
    struct label state = nothing;
    for (size_t i = 0; i < json_array_size(pushes); i++)
        if (number_in(json_array_get(pushes, i), "push") == number)
            state = label_printf("%s", text_in(json_array_get(pushes, i), "state"));
    json_decref(answer);
    /* What ended with a master can still be undone, which is all that the judge keeps track of. */
    return strcmp(state.text, "lost") ? state : label_printf("live");
}

void judge_reports(struct judge *judge)
{
    if (judge->failed)
        return;
    check_diff(judge);
    for (unsigned number = 1; number <= judge->last_push; number++) {
        const char *state = judge->pushes[number].state;
        if (state)
            expect_rule(judge, !strcmp(history_state(judge, number).text, state),
                        label_printf("the history has push %u as %s", number, state).text);
    }
}
