#include "qos/base/rng.h"
#include "support/sequence_judge.h"

enum {
    MOVES = 24,
    VALUES = 4,
    ADDED_RULE = CELLS - 1,
};

#define PICK(player, list) (list)[roll(player, COUNT_OF(list))]

struct player {
    struct rng rng;
    struct judge *judge;
    unsigned move;
    bool has_company, has_added_rule;
};

static const char *const targets[] = {"all", "ca", "ca", "swe", "leaf-a", "leaf-b/P2", "gpu01"};
static const char *const keys[TABLE_KINDS] = {"vlarb_low", "vlarb_high", "high_limit", "sl2vl"};
static const enum table_kind kinds[] = {TABLE_LOW,  TABLE_LOW,   TABLE_LOW,
                                        TABLE_HIGH, TABLE_LIMIT, TABLE_SL2VL};
/* Few, so that edits often meet; the first of each is what the ports start with. */
static const char *const values[TABLE_KINDS][VALUES] = {
    {"0:64,1:64,2:64,3:64", "0:64,1:128,2:64,3:64", "0:64,1:64,2:192,3:64",
     "0:128,1:64,2:64,3:128"},
    {"0:64", "1:64", "2:64", "0:64,1:64"},
    {"0", "2", "4", "8"},
    {"0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3", "0,1,2,3,1,1,2,3,0,1,2,3,0,1,2,3",
     "0,2,1,3,0,1,2,3,0,1,2,3,0,1,2,3", "3,1,2,0,0,1,2,3,0,1,2,3,0,1,2,3"},
};

static unsigned roll(struct player *player, unsigned bound)
{
    return rng_below(&player->rng, bound);
}

static void stage(struct player *player, const char *target, enum table_kind kind,
                  const char *value)
{
    each_port_cell (cell)
        if (cell_kind(cell) == kind && cell_is_in(cell, target))
            judge_stage(player->judge, cell, value);
}

/* ---- The operator ---- */

static void set_table(struct player *player)
{
    const char *target = PICK(player, targets);
    enum table_kind kind = PICK(player, kinds);
    const char *value = PICK(player, values[kind]);
    if (judge_run(player->judge, "set %s %s %s", target, table_kind_name(kind), value))
        stage(player, target, kind, value);
}

static void set_row(struct player *player)
{
    unsigned input = roll(player, SEQUENCE_INPUTS);
    const char *value = PICK(player, values[TABLE_SL2VL]);
    if (!judge_run(player->judge, "set leaf-b/P2 sl2vl %s --input %u", value, input))
        return;
    each_port_cell (cell)
        if (cell % PORT_SLOTS == TABLE_SL2VL + input && cell_is_in(cell, "leaf-b/P2"))
            judge_stage(player->judge, cell, value);
}

static void set_key(struct player *player)
{
    static const char *const types[][2] = {{"all", ""}, {"ca", "ca_"}, {"swe", "swe_"}};
    const char *const *type = PICK(player, types);
    enum table_kind kind = PICK(player, kinds);
    const char *value = *type[1] && !roll(player, 5) ? "--unset" : PICK(player, values[kind]);
    if (judge_run(player->judge, "option qos_%s%s %s", type[1], keys[kind], value))
        stage(player, type[0], kind, NULL);
}

static void solve(struct player *player)
{
    static const char *const shares[] = {"0=25 1=25 2=25 3=25", "0=20 1=40 2=20 3=20"};
    const char *target = PICK(player, targets);
    if (judge_run(player->judge, "solve %s --target %s", PICK(player, shares), target))
        for (enum table_kind kind = TABLE_LOW; kind <= TABLE_LIMIT; kind++)
            stage(player, target, kind, NULL);
}

static void edit_rule(struct player *player)
{
    unsigned cell = PORT_CELLS + roll(player, SERVICES - player->has_added_rule);
    struct label sl = label_printf("%u", roll(player, 4));
    struct label verb = cell == ADDED_RULE ? label_printf("add ulp")
                                           : label_printf("set ulp %u", cell - PORT_CELLS + 1);
    player->has_added_rule |= cell == ADDED_RULE;
    if (judge_run(player->judge, "policy %s any, service-id %#x : %s", verb.text,
                  cell_service_id(cell), sl.text))
        judge_stage(player->judge, cell, sl.text);
}

static void add_partition(struct player *player)
{
    judge_run(player->judge, "policy add partition ours%u=%#x : ALL=full", player->move,
              0x10 + player->move);
}

static void push(struct player *player)
{
    static const char *const flags[] = {"", "--force ", "--force --overwrite "};
    /* Without --force a limit that is dropped would fail most pushes. */
    bool forces = player->judge->world->drops_limit && roll(player, 4);
    judge_run(player->judge, "push %s--json", forces ? flags[1] : PICK(player, flags));
}

static void push_and_save(struct player *player)
{
    push(player);
    judge_run(player->judge, "save");
}

static void take_back(struct player *player)
{
    const char *verb = roll(player, 3) ? "rollback" : "undo";
    if (player->judge->last_push)
        judge_run(player->judge, "%s %u --json", verb, 1 + roll(player, player->judge->last_push));
}

static void settle_trial(struct player *player)
{
    if (player->judge->trial)
        judge_run(player->judge, "%s --json", roll(player, 2) ? "confirm" : "undo");
}

static void restart_ibqos(struct player *player)
{
    judge_restart_ibqos(player->judge);
}

/* ---- Everyone else ---- */

static void edit_their_key(struct player *player)
{
    enum table_kind kind = PICK(player, kinds);
    struct label key = label_printf("qos_%s%s ", roll(player, 2) ? "ca_" : "", keys[kind]);
    struct label line = label_printf("%s%s", key.text, PICK(player, values[kind]));
    judge_their_edit(player->judge, CONFIG_OPENSM, line.text, key.text, NULL);
}

/* Their SLs are never ours, so that it is clear whose a line is. */
static void edit_their_rule(struct player *player)
{
    bool adds = roll(player, 2);
    unsigned service = adds ? 0x900 + player->move : cell_service_id(PORT_CELLS + roll(player, 2));
    struct label start = label_printf("    any, service-id %#x :", service);
    struct label line = label_printf("%s %u", start.text, 4 + roll(player, 4));
    judge_their_edit(player->judge, CONFIG_POLICY, line.text, adds ? NULL : start.text,
                     "end-qos-ulps");
}

static void edit_their_file(struct player *player)
{
    struct label comment = label_printf("# Their note %u.", player->move);
    struct label partition =
        label_printf("theirs%u=%#x : ALL=full;", player->move, 0x80 + player->move);
    switch (roll(player, 5)) {
    case 0:
        judge_their_edit(player->judge, roll(player, CONFIG_FILES), comment.text, NULL, NULL);
        break;
    case 1:
        judge_their_edit(player->judge, CONFIG_PARTITIONS, partition.text, NULL, NULL);
        break;
    case 2:
        edit_their_key(player);
        break;
    default:
        edit_their_rule(player);
    }
}

static void interfere(struct player *player)
{
    switch (roll(player, 8)) {
    case 0:
    case 1:
        judge_flap(player->judge, roll(player, 2) ? "gpu01" : "mds01");
        break;
    case 2:
        judge_hang_up_sm(player->judge);
        break;
    case 3:
        judge_restart_sm(player->judge);
        break;
    default:
        edit_their_file(player);
    }
}

static void meet_others(struct player *player)
{
    if (!player->has_company)
        return;
    interfere(player);
    if (player->judge->stale && roll(player, 2))
        judge_run(player->judge, "reload --force");
}

static void let_trial_lapse(struct player *player)
{
    struct judge *judge = player->judge;
    if (judge->trial || !judge_run(judge, "push --force --confirm 1 --json"))
        return;
    if (!judge->trial) {
        judge->world->pass_time(judge->world);
        return;
    }
    if (player->has_company && !judge->failed)
        interfere(player);
    if (judge->trial && !judge->failed)
        judge_lapse(judge);
}

/* ---- Playing ---- */

static const struct move {
    unsigned weight;
    void (*play)(struct player *player);
    const char *line;
} moves[] = {
    {14, set_table},
    {2, set_row},
    {6, set_key},
    {3, solve},
    {8, edit_rule},
    {2, add_partition},
    {16, push},
    {4, push_and_save},
    {3, let_trial_lapse},
    {8, settle_trial},
    {4, take_back},
    {2, restart_ibqos},
    {14, meet_others},
    {2, .line = "push --force --confirm 3600 --json"},
    {7, .line = "undo --json"},
    {2, .line = "flip --json"},
    {1, .line = "repush --force --json"},
    {4, .line = "apply --force --json"},
    {5, .line = "save"},
    {1, .line = "save --live"},
    {2, .line = "check --fix --json"},
    {2, .line = "revert"},
    {2, .line = "reload --force"},
};

static const struct move *pick_move(struct player *player)
{
    unsigned total = 0;
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        total += moves[i].weight;
    const struct move *move = moves;
    for (unsigned left = roll(player, total); left >= move->weight; move++)
        left -= move->weight;
    return move;
}

/* With odd seeds the operator is alone, so that more can be expected. */
static bool play(struct world *world, unsigned seed)
{
    char *story;
    size_t length;
    FILE *out = open_memstream(&story, &length);
    struct judge *judge = judge_open(world, out);
    struct player player = {.rng = {seed}, .judge = judge, .has_company = seed % 2 == 0};
    for (; player.move < MOVES && !judge->failed; player.move++) {
        const struct move *move = pick_move(&player);
        if (move->play)
            move->play(&player);
        else
            judge_run(judge, "%s", move->line);
        /* Not always, since a report refreshes what ibqos knows. */
        if (!roll(&player, 3))
            judge_reports(judge);
    }
    judge_finish(judge);
    bool held = !judge->failed;
    judge_close(judge);
    fclose(out);
    if (!held)
        fprintf(stderr, "---- SEEDS=%u ----\n%s", seed, story);
    free(story);
    return held;
}

unsigned sequences_play(struct world *world, unsigned seeds)
{
    unsigned first = 1, last = seeds, failures = 0;
    const char *chosen = getenv("SEEDS");
    if (chosen && *chosen) {
        char *rest;
        first = last = (unsigned)strtoul(chosen, &rest, 10);
        if (*rest == ':')
            last = (unsigned)strtoul(rest + 1, NULL, 10);
    }
    for (unsigned seed = first; seed <= last; seed++)
        failures += !play(world, seed);
    return failures;
}
