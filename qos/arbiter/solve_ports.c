/* The solver as operators meet it: shares as they are typed, and ports as they are built. */
#include "qos/arbiter/solve.h"
#include "qos/workspace/draft.h"

#include <strings.h>

#define SHARE_MAX 1e9
#define SUM_SLACK 1e-9

static bool parse_vl(const char *text, uint64_t *vl, struct error *error)
{
    return text_to_uint(text + (strncasecmp(text, "vl", 2) ? 0 : 2), DATA_VLS - 1, "the VL", vl,
                        error);
}

static bool parse_share(char *word, struct wanted_shares *wanted, unsigned *seen,
                        struct error *error)
{
    char *value = strchr(word, '=');
    if (!value)
        return fail(error, "'%s' is not VL=SHARE: write shares as 0=50 1=30 2=20", word);
    *value++ = '\0';
    uint64_t vl;
    if (!strcmp(word, "priority")) {
        if (!parse_vl(value, &vl, error))
            return false;
        wanted->priority = (int)vl;
        return true;
    }
    if (!parse_vl(word, &vl, error))
        return false;
    if (*seen >> vl & 1)
        return fail(error, "VL%u is given a share twice", (unsigned)vl);
    *seen |= 1U << vl;
    if (wanted->floors && !strcmp(value, "rest")) {
        wanted->rest |= 1U << vl;
        return true;
    }
    size_t length = strlen(value);
    if (length && value[length - 1] == '%')
        value[length - 1] = '\0';
    return text_to_double(value, 0, SHARE_MAX, label_printf("VL%u's share", (unsigned)vl).text,
                          &wanted->share[vl], error);
}

/* "0 = 50 %" becomes "0=50%". */
static char *without_inner_blanks(const char *text)
{
    char *copy = xstrdup(text), *to = copy;
    for (const char *from = text; *from;) {
        size_t blanks = strspn(from, " \t");
        bool inner = from[blanks] == '=' || from[blanks] == '%' || (to > copy && to[-1] == '=');
        if (!blanks || !inner)
            *to++ = *from;
        from += blanks ? blanks : 1;
    }
    *to = '\0';
    return copy;
}

static bool parse_shares(const char *text, bool floors, struct wanted_shares *wanted,
                         struct error *error)
{
    *wanted = (struct wanted_shares){.priority = NO_PRIORITY, .floors = floors};
    char *words = without_inner_blanks(text), *rest = words, *word;
    unsigned seen = 0;
    bool ok = true;
    while (ok && (word = strsep(&rest, " \t\r\n,")))
        ok = !*word || parse_share(word, wanted, &seen, error);
    free(words);
    if (!ok)
        return false;

    double sum = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        sum += wanted->share[vl];
    if (sum == 0)
        return fail(error, "no VL has a share: write them as 0=50 1=30 2=20");
    if (floors && sum > 100 + SUM_SLACK)
        return fail(error, "these least shares add up to %g%%, which is more than the link", sum);
    if (wanted->rest && sum > 100 - SUM_SLACK)
        return fail(error, "these least shares add up to 100%%, and leave no rest for VL%s",
                    text_bit_ranges(wanted->rest).text);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        wanted->share[vl] /= floors ? 100 : sum;
    return true;
}

bool solve_parse(const char *text, struct wanted_shares *wanted, struct error *error)
{
    return parse_shares(text, false, wanted, error);
}

bool solve_parse_floors(const char *text, struct wanted_shares *wanted, struct error *error)
{
    return parse_shares(text, true, wanted, error);
}

static struct solve_room solve_room_of(const struct port *port)
{
    return (struct solve_room){.mtu = port->mtu ? port->mtu : port->mtu_cap,
                               .vls = port->vls,
                               .low_entries = port_table_cap(port, TABLE_LOW),
                               .high_entries = port_table_cap(port, TABLE_HIGH)};
}

/* A fabric has many ports but few kinds, so each kind is solved once. */
struct kinds {
    struct kind {
        struct solve_room room;
        struct solution solution;
    } * at;
    size_t count, capacity;
};

static struct kind *kind_of(struct kinds *kinds, const struct port *port)
{
    struct solve_room room = solve_room_of(port);
    vec_each (kind, kinds)
        if (!memcmp(&kind->room, &room, sizeof room))
            return kind;
    return NULL;
}

static bool solve_kinds(const struct port_list *ports, const struct wanted_shares *wanted,
                        enum low_turn low_turn, struct kinds *kinds, struct error *error)
{
    for (size_t i = 0; i < ports->count; i++) {
        const struct port *port = ports->at[i];
        if (!port_has_table(port, TABLE_LOW) || kind_of(kinds, port))
            continue;
        struct kind *kind = vec_add(kinds);
        kind->room = solve_room_of(port);
        if (!solve_shares(wanted, &kind->room, low_turn, &kind->solution, error))
            return fail(error, "%s: %s", port_name(port).text, error->text);
        if (wanted->floors && !kind->solution.close_enough)
            return fail(error, "%s: nothing was staged, since there are %s", port_name(port).text,
                        solve_verdict(&kind->solution).text);
    }
    if (!kinds->count)
        return fail(error, "none of these ports has arbitration tables");
    return true;
}

struct solved_ports {
    struct fabric *fabric;
    const struct wanted_shares *wanted;
    struct kinds kinds;
    struct solution *worst;
    size_t staged;
};

static void give_solution(void *context, const struct port *port, struct port_tables *tables)
{
    struct solved_ports *solved = context;
    const struct kind *kind =
        port_has_table(port, TABLE_LOW) ? kind_of(&solved->kinds, port) : NULL;
    if (!kind)
        return;
    const struct arbitration *solution = &kind->solution.arbitration;
    tables->low = fabric_vlarb(solved->fabric, &solution->low);
    if (port_has_table(port, TABLE_HIGH))
        tables->high = fabric_vlarb(solved->fabric, &solution->high);
    if (solved->wanted->priority != NO_PRIORITY)
        tables->limit = solution->limit;
    if (!solved->staged++ || kind->solution.miss > solved->worst->miss)
        *solved->worst = kind->solution;
}

size_t solve_stage(struct workspace *workspace, const struct port_list *ports,
                   const struct wanted_shares *wanted, enum low_turn low_turn,
                   struct solution *worst, struct error *error)
{
    struct solved_ports solved = {workspace_fabric(workspace), wanted, .worst = worst};
    if (solve_kinds(ports, wanted, low_turn, &solved.kinds, error))
        workspace_stage(workspace, ports, give_solution, &solved);
    vec_free(&solved.kinds);
    return solved.staged;
}

uint16_t solve_blocked_vls(const struct port_list *ports, const struct solution *solution)
{
    uint16_t mapped = 0;
    vec_each (port, ports)
        mapped |= port_mapped_vls(*port, STAGE_DRAFT);
    return mapped & ~arbitration_weighted_vls(&solution->arbitration);
}

struct label solve_staged_text(const struct solution *solution, uint16_t blocked)
{
    struct label text = solve_verdict(solution);
    if (solution->idle_priority != NO_PRIORITY)
        text = label_printf("%s while VL%d is idle (busy, it takes up to half)", text.text,
                            solution->idle_priority);
    if (!blocked)
        return text;
    return label_printf("%s; SLs that map to VL%s would have no weight", text.text,
                        text_bit_ranges(blocked).text);
}
