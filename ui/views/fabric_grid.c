/* A torus as a grid, a plane at a time: its cursor, and the keys that move it. */
#include "fabric.h"
#include "qos/config/side_files.h"

static int used_dimensions(const struct torus_shape *shape)
{
    return (shape->radix[0] > 1) + (shape->radix[1] > 1) + (shape->radix[2] > 1);
}

/* Across, down, and from plane to plane. Unused dimensions come last. */
static void choose_axes(struct grid *grid)
{
    int count = 0;
    for (int used = 1; used >= 0; used--)
        for (int d = 0; d < TORUS_DIMENSIONS; d++)
            if ((grid->torus.shape.radix[d] > 1) == used)
                grid->axis[count++] = d;
}

static void place_switches(struct grid *grid, const struct session *session,
                           const struct torus_config *file)
{
    bool same_shape = !memcmp(grid->torus.shape.radix, file->shape.radix, sizeof file->shape.radix);
    torus_free(&grid->torus);
    if (torus_place(file, session->fabric, &grid->torus, &grid->fault))
        *grid->fault.text = '\0';
    grid->topology_revision = session->fabric->topology_revision;
    grid->config_revision = session->config->revision;
    if (same_shape)
        return;
    choose_axes(grid);
    grid->cursor = grid->corner = (struct torus_place){{0}};
    grid->followed = NULL;
}

bool grid_update(struct grid *grid, struct console *console)
{
    const struct session *session = console_session(console);
    const struct torus_config *file = config_routed_torus(session->config);
    if (!file)
        return false;
    if (!grid->torus.switches || grid->topology_revision != session->fabric->topology_revision ||
        grid->config_revision != session->config->revision)
        place_switches(grid, session, file);
    if (grid->followed != console_port(console)) {
        grid->followed = console_port(console);
        torus_place_of_port(&grid->torus, grid->followed, &grid->cursor);
    }
    return true;
}

bool grid_has_planes(const struct grid *grid)
{
    return used_dimensions(&grid->torus.shape) == TORUS_DIMENSIONS;
}

/* The cursor may rest where a switch is missing; the console's port then stays. */
static void take_cursor(struct grid *grid, struct console *console)
{
    const struct node *node = torus_switch_at(&grid->torus, grid->cursor);
    if (node && node != grid->followed->node)
        grid->followed = node_main_port(node);
    console_select_port(console, grid->followed);
}

void grid_move(struct grid *grid, struct console *console, enum motion motion)
{
    const struct torus_shape *shape = &grid->torus.shape;
    bool back = motion == MOTION_LEFT || motion == MOTION_UP || motion == MOTION_PAGE_UP;
    enum grid_axis axis = motion == MOTION_LEFT || motion == MOTION_RIGHT ? GRID_ACROSS
                          : motion == MOTION_UP || motion == MOTION_DOWN  ? GRID_DOWN
                                                                          : GRID_PLANES;
    if (motion != MOTION_FIRST && motion != MOTION_LAST)
        torus_step(shape, &grid->cursor, grid->axis[axis], back ? TORUS_MINUS : TORUS_PLUS);
    else
        for (axis = GRID_ACROSS; axis <= GRID_DOWN; axis++)
            grid->cursor.at[grid->axis[axis]] =
                motion == MOTION_LAST ? shape->radix[grid->axis[axis]] - 1 : 0;
    take_cursor(grid, console);
}

void grid_turn(struct grid *grid)
{
    if (!grid_has_planes(grid))
        return;
    int planes = (grid->axis[GRID_PLANES] + TORUS_DIMENSIONS - 1) % TORUS_DIMENSIONS;
    grid->axis[GRID_ACROSS] = planes == 0;
    grid->axis[GRID_DOWN] = planes == 2 ? 1 : 2;
    grid->axis[GRID_PLANES] = planes;
}

bool grid_click(struct grid *grid, struct console *console, int x, int y)
{
    vec_each (cell, &grid->cells) {
        if (!rect_holds(cell->area, x, y))
            continue;
        bool again = !memcmp(&cell->place, &grid->cursor, sizeof cell->place);
        grid->cursor = cell->place;
        take_cursor(grid, console);
        return again;
    }
    return false;
}

void grid_free(struct grid *grid)
{
    torus_free(&grid->torus);
    vec_free(&grid->cells);
}
