/* A vertex with one possible place takes it. When none is left, each possibility of the vertex with
 * the fewest is tried in turn. A whole torus needs only a few such trials, next to its seed. */
#include "solver.h"

enum {
    AROUND = TORUS_DIMENSIONS * TORUS_WAYS,
    MOST_SOLUTIONS = 64,
    MOST_DEPTH = 500,
    /* The budget, in vertices looked at. */
    STEPS_AT_LEAST = 1000000,
    STEPS_A_VERTEX = 200,
};

struct choices {
    unsigned count;
    int32_t at[AROUND];
};

struct solver {
    struct vertex *vertices;
    size_t count;
    struct choices *around; /* by place, its neighbours */
    int32_t *occupant;      /* by place */
    VEC(uint32_t) trail;    /* the placed vertices, in order */
    int32_t *agreed;        /* by vertex, its place in every solution so far */
    unsigned solutions;
    size_t furthest;
    long steps_left;
    bool given_up;
    struct fit fit;
};

static bool has(const struct choices *choices, int32_t place)
{
    for (unsigned i = 0; i < choices->count; i++)
        if (choices->at[i] == place)
            return true;
    return false;
}

static struct choices places_around(const struct torus_shape *shape, int32_t index)
{
    struct choices around = {0};
    for (int i = 0; i < AROUND; i++) {
        struct torus_place place = torus_place_at(shape, index);
        if (torus_step(shape, &place, i / TORUS_WAYS, i % TORUS_WAYS))
            around.at[around.count++] = (int32_t)torus_index(shape, place);
    }
    return around;
}

bool places_are_neighbours(const struct torus_shape *shape, int32_t a, int32_t b)
{
    struct choices around = places_around(shape, a);
    return has(&around, b);
}

/* The free places next to all its placed neighbours. False if it has none of those yet. */
static bool find_choices(struct solver *solver, uint32_t vertex, struct choices *choices)
{
    bool bound = false;
    solver->steps_left--;
    vec_each (neighbour, &solver->vertices[vertex].neighbours) {
        int32_t place = solver->vertices[*neighbour].place;
        if (place == NOWHERE)
            continue;
        const struct choices *around = &solver->around[place], before = bound ? *choices : *around;
        choices->count = 0;
        for (unsigned i = 0; i < before.count; i++)
            if (solver->occupant[before.at[i]] == NOWHERE && has(around, before.at[i]))
                choices->at[choices->count++] = before.at[i];
        bound = true;
    }
    return bound;
}

static void put(struct solver *solver, uint32_t vertex, int32_t place)
{
    solver->vertices[vertex].place = place;
    solver->occupant[place] = (int32_t)vertex;
    *vec_add(&solver->trail) = vertex;
}

static void take_back(struct solver *solver, size_t keep)
{
    while (solver->trail.count > keep) {
        struct vertex *vertex = &solver->vertices[solver->trail.at[--solver->trail.count]];
        solver->occupant[vertex->place] = NOWHERE;
        vertex->place = NOWHERE;
    }
}

static bool force_neighbours(struct solver *solver, uint32_t vertex)
{
    vec_each (neighbour, &solver->vertices[vertex].neighbours) {
        struct choices choices;
        if (solver->vertices[*neighbour].place != NOWHERE ||
            !find_choices(solver, *neighbour, &choices) || choices.count > 1)
            continue;
        if (choices.count) {
            put(solver, *neighbour, choices.at[0]);
            continue;
        }
        if (!solver->solutions && solver->trail.count > solver->furthest) {
            solver->furthest = solver->trail.count;
            solver->fit.vertex = *neighbour;
        }
        return false;
    }
    return true;
}

/* Follows up the trail from `next` on. A placed vertex binds its own neighbours, and takes a place
 * from those of the vertices around it. False at a contradiction. */
static bool propagate(struct solver *solver, size_t next)
{
    for (; next < solver->trail.count; next++) {
        uint32_t vertex = solver->trail.at[next];
        const struct choices *around = &solver->around[solver->vertices[vertex].place];
        if (!force_neighbours(solver, vertex))
            return false;
        for (unsigned i = 0; i < around->count; i++) {
            int32_t other = solver->occupant[around->at[i]];
            if (other != NOWHERE && !force_neighbours(solver, other))
                return false;
        }
    }
    return true;
}

static void note_solution(struct solver *solver)
{
    for (uint32_t i = 0; i < solver->count; i++) {
        int32_t place = solver->vertices[i].place;
        if (!solver->solutions) {
            solver->agreed[i] = place;
        } else if (solver->agreed[i] != place) {
            if (solver->fit.outcome != FIT_AMBIGUOUS)
                solver->fit = (struct fit){FIT_AMBIGUOUS, i, {solver->agreed[i], place}};
            solver->agreed[i] = NOWHERE;
        }
    }
    solver->solutions++;
}

/* Of those with the fewest choices, the one nearest the start: a wrong choice shows soonest where
 * most is placed. */
static bool pick_vertex(struct solver *solver, uint32_t *picked, struct choices *fewest)
{
    fewest->count = AROUND + 1;
    solver->steps_left -= (long)solver->trail.count;
    vec_each (placed, &solver->trail) {
        vec_each (neighbour, &solver->vertices[*placed].neighbours) {
            struct choices choices;
            if (solver->vertices[*neighbour].place == NOWHERE &&
                find_choices(solver, *neighbour, &choices) && choices.count < fewest->count) {
                *fewest = choices;
                *picked = *neighbour;
            }
        }
    }
    return fewest->count <= AROUND;
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_DEPTH bounds it */
static void search(struct solver *solver, unsigned depth)
{
    uint32_t vertex = 0;
    struct choices choices;
    if (!pick_vertex(solver, &vertex, &choices)) {
        note_solution(solver);
        return;
    }
    size_t placed = solver->trail.count;
    for (unsigned i = 0; i < choices.count && !solver->given_up; i++) {
        if (solver->steps_left < 0 || depth > MOST_DEPTH || solver->solutions >= MOST_SOLUTIONS) {
            solver->given_up = true;
            if (solver->fit.outcome != FIT_AMBIGUOUS)
                solver->fit = (struct fit){FIT_UNDECIDED, vertex};
            return;
        }
        put(solver, vertex, choices.at[i]);
        if (propagate(solver, placed))
            search(solver, depth + 1);
        take_back(solver, placed);
    }
}

struct fit solver_fit(const struct torus_shape *shape, struct vertex *vertices, size_t count)
{
    size_t places = torus_place_count(shape);
    struct solver solver = {
        vertices,
        count,
        .around = xcalloc(places, sizeof *solver.around),
        .occupant = xcalloc(places, sizeof *solver.occupant),
        .agreed = xcalloc(count + 1, sizeof *solver.agreed),
        .steps_left = STEPS_AT_LEAST + STEPS_A_VERTEX * (long)count,
    };
    for (int32_t place = 0; place < (int32_t)places; place++) {
        solver.around[place] = places_around(shape, place);
        solver.occupant[place] = NOWHERE;
    }
    for (uint32_t i = 0; i < count; i++)
        if (vertices[i].place != NOWHERE)
            put(&solver, i, vertices[i].place);
    size_t given = solver.trail.count;
    if (propagate(&solver, 0))
        search(&solver, 0);
    if (!solver.given_up && !solver.solutions) {
        solver.fit.outcome = FIT_IMPOSSIBLE;
        take_back(&solver, given);
    }
    for (size_t i = 0; i < count && solver.solutions && !solver.given_up; i++)
        vertices[i].place = solver.agreed[i];
    free(solver.around);
    free(solver.occupant);
    free(solver.agreed);
    vec_free(&solver.trail);
    return solver.fit;
}
