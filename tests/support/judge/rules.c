/* What is expected of any step, and how a broken rule is told. */
#include "internal.h"

void expect_rule(struct judge *judge, bool holds, const char *rule)
{
    if (!holds && !judge->failed)
        fprintf(judge->story, "BROKEN: %s\n", rule);
    judge->failed |= !holds;
}

void expect_cell(struct judge *judge, const struct cells *actual, const struct cells *wanted,
                 unsigned cell, const char *rule)
{
    if (judge->failed || !*wanted->at[cell].text || !cell_differs(actual, wanted, cell))
        return;
    expect_rule(judge, false, rule);
    fprintf(judge->story, "%s is %s, not %s\n", cell_name(cell).text, actual->at[cell].text,
            wanted->at[cell].text);
}

bool has_moved(const struct judge *judge, unsigned cell)
{
    return cell_differs(&judge->old.live, &judge->now.live, cell);
}

bool is_as_filed(const struct look *look, unsigned cell)
{
    return !cell_differs(&look->live, &look->filed, cell);
}

bool is_dropped(const struct judge *judge, unsigned cell)
{
    return judge->world->drops_limit && cell_kind(cell) == TABLE_LIMIT;
}

void expect_live(struct judge *judge, const struct cells *wanted, unsigned cell, const char *rule)
{
    if (cell < PORT_CELLS || !is_as_filed(&judge->now, cell))
        expect_cell(judge, &judge->now.live, wanted, cell, rule);
}

void expect_no_change(struct judge *judge, const char *rule)
{
    each_cell (cell)
        expect_cell(judge, &judge->now.live, &judge->old.live, cell, rule);
    expect_rule(judge, look_same_files(&judge->old, &judge->now), rule);
}

void expect_only_policy_written(struct judge *judge, bool edits_policy)
{
    const struct look *old = &judge->old, *now = &judge->now;
    expect_rule(judge, edits_policy || look_same_files(old, now), "pushing tables writes no file");
    expect_rule(judge, !strcmp(old->text[CONFIG_OPENSM], now->text[CONFIG_OPENSM]),
                "a push or an undo leaves opensm.conf");
    each_port_cell (cell)
        expect_cell(judge, &now->filed, &old->filed, cell, "a push or an undo leaves saved tables");
}

void expect_their_lines(struct judge *judge)
{
    const char *rule = "other people's lines stay";
    vec_each (line, &judge->their_lines)
        expect_rule(judge, strstr(judge->now.text[line->file], line->text.text),
                    label_printf("%s: %s", rule, line->text.text).text);
    expect_rule(judge, strstr(judge->now.text[CONFIG_OPENSM], judge->their_key.text), rule);
    each_cell (cell)
        expect_cell(judge, &judge->now.filed, &judge->their_sls, cell, rule);
}
