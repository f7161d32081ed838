/* The start and the end of a sequence. */
#include "internal.h"

static const char *const first_files[CONFIG_FILES] = {
    "# The site's settings.\nqos TRUE\nqos_vlarb_low 0:64,1:64,2:64,3:64\nqos_vlarb_high 0:64\n"
    "qos_high_limit 0\nqos_sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3\nqos_swe_vlarb_hihg 3:64\n",
    "# The site's policy.\nqos-ulps\n    default : 0\n    any, service-id 0x100 : 1\n"
    "    any, service-id 0x200 : 2\nend-qos-ulps\n",
    "# The site's partitions.\nDefault=0x7fff, ipoib : ALL=full;\n",
};

struct judge *judge_open(struct world *world, FILE *story)
{
    struct judge *judge = xcalloc(1, sizeof *judge);
    judge->world = world;
    judge->story = story;
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        look_write_file(world, file, first_files[file]);
    world->open(world);
    look_take(world, &judge->now);
    judge->start = judge->base = judge->now;
    expect_fresh_start(judge);
    return judge;
}

void judge_finish(struct judge *judge)
{
    judge_run(judge, "reload --force");
    judge_run(judge, "revert");
    for (unsigned number = judge->last_push; number; number--)
        if (judged_is_live(&judge->pushes[number]) && !judge_run(judge, "undo --json")) {
            expect_rule(judge, judge->disturbed, "everything can be undone");
            return;
        }
    if (!judge->disturbed) {
        each_cell (cell)
            expect_live(judge, &judge->start.live, cell, "undoing everything gives the start");
        expect_rule(judge, judge->has_saved || look_same_files(&judge->start, &judge->now),
                    "undoing everything gives the first files");
    }
    if (judge->last_push && !judge_run(judge, "rollback 1 --json") && !judge->disturbed)
        expect_rule(judge,
                    look_same_lines(&judge->start, &judge->now) ||
                        strcmp(judge->pushes[1].state, "undone") != 0,
                    "every save can be rolled back");
    judge_reports(judge);
}

void judge_close(struct judge *judge)
{
    judge->world->close(judge->world);
    vec_free(&judge->their_lines);
    free(judge);
}
