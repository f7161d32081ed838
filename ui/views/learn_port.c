/* The sandbox's port: both tables, the settings, and each flow with its queue and its share. */
#include "ui/views/learn.h"

enum {
    LABEL_COLUMNS = 6,
    QUEUE_SHOWN = 5,
    WIRE_ROWS = 3, /* the strip and its sentence */
    NAME_COLUMNS = FLOW_NAME_MAX + 1,
    FULL_ROW_COLUMNS = 66, /* of a flow, without its bar */
    SHORT_ROW_COLUMNS = 39,
    FEW_FLOWS = 4,
};

/* Brackets show the cursor where there is no colour. */
static void draw_field(struct learn *learn, struct pen *pen, int row, int column, enum role role,
                       const char *text)
{
    bool live = learn_is_revealed(learn);
    int x = pen->x;
    pen->selected = live && learn->row == row && learn->column == column;
    pen_print(pen, role, pen->selected ? "[%s]" : " %s ", text);
    pen->selected = false;
    if (live && pen->y < pen->area.height)
        *vec_add(&learn->spots) = (struct learn_spot){
            {pen->area.x + x, pen->area.y + pen->y, pen->x - x, 1}, row, column};
}

struct cells {
    int count;
    struct label text[VLARB_ENTRIES];
    enum role role[VLARB_ENTRIES];
};

/* A row of fields, scrolled so that the cursor, or else `focus`, is in sight. */
static void draw_cells(struct learn *learn, struct pen *pen, int row, const struct cells *cells,
                       int focus)
{
    int first = learn->row == row ? learn->column : focus, room = pen->area.width - pen->x - 2;
    for (room -= text_columns(cells->text[first].text) + 2; first; first--)
        if ((room -= text_columns(cells->text[first - 1].text) + 2) < 0)
            break;
    if (first)
        pen_print(pen, ROLE_DIM, "%s", glyph("…", "~"));
    for (int i = first; i < cells->count; i++)
        draw_field(learn, pen, row, i, cells->role[i], cells->text[i].text);
}

static struct label entry_text(struct vlarb_entry written, unsigned vl, bool pointed)
{
    const char *pointer = pointed ? glyph("▸", ">") : " ";
    if (vl != written.vl)
        return label_printf("%s%u%s%u:%u", pointer, written.vl, glyph("→", "->"), vl,
                            written.weight);
    return label_printf("%s%u:%u", pointer, vl, written.weight);
}

static struct label budget_text(const struct sandbox *sandbox)
{
    if (sandbox->scene.folded.limit == LIMIT_UNBOUNDED)
        return label_printf("budget: no end ");
    return label_printf("budget %5d B ",
                        arbiter_budget_left(&sandbox->arbiter, &sandbox->scene.folded));
}

/* What is left of the current entry's weight and of the high budget, at the right of the row. */
static int draw_credits(const struct sandbox *sandbox, struct pen *pen, enum table_kind kind)
{
    const struct arbitration *tables = &sandbox->scene.folded;
    if (!vlarb_weighted_vls(arbitration_table(tables, kind)))
        return 0;
    int left = arbiter_weight_left(&sandbox->arbiter, tables, kind);
    struct label text =
        label_printf(" %s entry %s ", kind == TABLE_HIGH ? budget_text(sandbox).text : "",
                     left > 0 ? label_printf("has %5d B", left).text : "is used up ");
    int columns = text_columns(text.text);
    struct pen right = pen_at(pen->area, pen->area.width - columns, pen->y);
    pen_print(&right, ROLE_DIM, "%s", text.text);
    return columns;
}

static void draw_table(struct learn *learn, struct pen *pen, enum table_kind kind)
{
    const struct sandbox *sandbox = &learn->sandbox;
    const struct vlarb *written = arbitration_table(&sandbox->scene.written, kind);
    const struct vlarb *folded = arbitration_table(&sandbox->scene.folded, kind);
    const struct wire_slot *last = sandbox_slot(sandbox, 0);
    bool served = last && last->flow != FLOW_NONE && last->packet.table == kind;
    int pointer = sandbox->arbiter.pointer[kind].entry;
    struct cells cells = {written->count ? written->count : 1, {{" empty"}}, {ROLE_DIM}};
    for (int i = 0; i < written->count; i++) {
        cells.text[i] = entry_text(written->entry[i], folded->entry[i].vl, i == pointer);
        cells.role[i] = written->entry[i].weight ? role_of_vl(folded->entry[i].vl) : ROLE_DIM;
    }
    struct pen row = *pen;
    row.area.width -= learn_is_revealed(learn) ? draw_credits(sandbox, pen, kind) : 0;
    pen_left(&row, served ? ROLE_TITLE : ROLE_TEXT, LABEL_COLUMNS, " %s",
             kind == TABLE_HIGH ? "High" : "Low");
    draw_cells(learn, &row, kind == TABLE_HIGH ? ROW_HIGH : ROW_LOW, &cells, pointer);
    pen_newline(pen);
}

static void draw_settings(struct learn *learn, struct pen *pen)
{
    static const char *const labels[] = {" Limit", " Packet", " VLs", " Link", "", " Low turn"};
    const struct scene *scene = &learn->sandbox.scene;
    struct field_row fields = field_row(scene, ROW_SETTINGS);
    for (int i = 0; i < (int)COUNT_OF(labels); i++) {
        struct label value = label_printf("%s", scene_get(scene, fields.at[i].key, 0).text);
        if (fields.at[i].key == SCENE_LINK)
            value = fields.at[i].index == LINK_WIDTH
                        ? label_printf("%ux", scene->link.lanes)
                        : label_printf("%s", link_speed_name(scene->link.speed));
        pen_print(pen, ROLE_DIM, "%s", labels[i]);
        draw_field(learn, pen, ROW_SETTINGS, i, ROLE_TEXT, value.text);
        if (!*labels[i] && pen->area.width >= 2 * SHORT_ROW_COLUMNS)
            pen_print(pen, ROLE_DIM, "%.3g Gb/s ", scene_link_gbps(scene));
    }
    pen_newline(pen);
}

static void draw_sl2vl(const struct scene *scene, struct pen *pen)
{
    pen_left(pen, ROLE_DIM, LABEL_COLUMNS, " SL");
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        pen_right(pen, ROLE_DIM, 3, "%u", sl);
    pen_newline(pen);
    pen_left(pen, ROLE_TEXT, LABEL_COLUMNS, " VL");
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        pen_right(pen, role_of_vl(scene->row.vl[sl]), 3, "%u", scene->row.vl[sl]);
    pen_newline(pen);
}

static struct label lane_text(const struct scene_flow *flow, bool revealed)
{
    if (!revealed && flow->route >= ROUTE_BY_PATH)
        return label_printf("?");
    if (flow->vl == FLOW_NONE)
        return label_printf("-");
    if (flow->vl != flow->mapped_vl && revealed)
        return label_printf("%d%s%d", flow->mapped_vl, glyph("→", ">"), flow->vl);
    return label_printf("%d", flow->mapped_vl);
}

static void draw_queue(const struct sandbox *sandbox, struct pen *pen, unsigned index)
{
    const struct scene_flow *flow = &sandbox->scene.flow[index];
    int end = pen->x + QUEUE_SHOWN + 1;
    pen_repeat(pen, role_of_vl(flow->vl), glyph("▮", "#"),
               (int)fmin(sandbox->queued[index], QUEUE_SHOWN));
    if (sandbox->queued[index] >= QUEUE_SHOWN + 1)
        pen_print(pen, ROLE_DIM, "+");
    pen->x = end;
}

/* Why a flow gets nothing, or NULL. */
static const char *result_of(const struct scene *scene, const struct scene_flow *flow)
{
    if (flow->vl == FLOW_NONE)
        return flow->route == ROUTE_BY_BROADCAST ? "no group" : "no path";
    if (flow->vl == VL_DROP)
        return "dropped: VL15";
    if (flow->share > 0 || flow->gbps == 0)
        return NULL;
    return arbitration_weighted_vls(&scene->folded) >> flow->vl & 1 ? "starved"
                                                                    : "blocked: no weight";
}

static struct label wait_text(const struct scene *scene, const struct scene_flow *flow)
{
    if (isinf(flow->wait_packets))
        return label_printf("for ever");
    if (flow->gbps == 0)
        return label_printf("-");
    if (scene_credit_limit(scene, flow->vl) < 1)
        return label_printf("credits");
    return text_duration(flow->wait_packets * scene_packet_seconds(scene));
}

static void draw_outcome(const struct learn *learn, struct pen *pen, unsigned index, int bar)
{
    const struct sandbox *sandbox = &learn->sandbox;
    const struct scene *scene = &sandbox->scene;
    const struct scene_flow *flow = &scene->flow[index];
    const char *result = result_of(scene, flow);
    draw_queue(sandbox, pen, index);
    if (result) {
        pen_print(pen, ROLE_ERROR, " %.*s", bar ? (int)strlen(result) : (int)strcspn(result, ":"),
                  result);
        return;
    }
    pen->x += bar > 0;
    pen_bar(pen, role_of_vl(flow->vl), bar, sandbox_share(sandbox, index));
    pen_right(pen, ROLE_TEXT, bar ? 7 : 5, "%.*f%%", bar > 0, 100 * sandbox_share(sandbox, index));
    pen_right(pen, ROLE_TEXT, 7, "%.1f%%", 100 * flow->share);
    if (!bar)
        return;
    pen_right(pen, ROLE_DIM, 6, "%.1f", flow->share * scene_link_gbps(scene));
    if (!learn_is_plain(learn))
        pen_right(pen, ROLE_DIM, 9, "%s", wait_text(scene, flow).text);
}

/* With no `bar`, it is the short form that fits twice across. */
static void draw_flow(struct learn *learn, struct pen *pen, unsigned index, int bar)
{
    const struct scene_flow *flow = &learn->sandbox.scene.flow[index];
    bool revealed = learn_is_revealed(learn), told = revealed || flow->route < ROUTE_BY_PATH;
    enum role role = told ? role_of_vl(revealed ? flow->vl : flow->mapped_vl) : ROLE_TEXT;
    pen_left(pen, role, bar ? NAME_COLUMNS : NAME_COLUMNS - 2, " %s", flow->name);
    if (bar)
        pen_right(pen, ROLE_TEXT, 3, "%s",
                  !told                   ? "?"
                  : flow->sl == FLOW_NONE ? "-"
                                          : label_printf("%d", flow->sl).text);
    int x = pen->x += bar > 0;
    draw_field(learn, pen, ROW_FLOWS + (int)index, 0, role, lane_text(flow, revealed).text);
    pen->x = x + (bar ? 6 : 5);
    draw_field(learn, pen, ROW_FLOWS + (int)index, 1, ROLE_TEXT,
               isinf(flow->gbps) ? "busy" : label_printf(bar ? "%g Gb/s" : "%gG", flow->gbps).text);
    pen->x = x + (bar ? 16 : 11);
    if (revealed)
        draw_outcome(learn, pen, index, bar);
    pen_newline(pen);
}

static void draw_flow_list(struct learn *learn, struct rect area, int first, int count, int bar)
{
    struct pen pen = pen_at(area, 0, 0);
    if (!bar)
        pen_left(&pen, ROLE_HEADING, area.width, " Flow     VL   Load Queue  Sent  Model");
    else if (learn_is_revealed(learn))
        pen_left(&pen, ROLE_HEADING, area.width,
                 " Flow       SL  VL    Offered  Queue  %*s   Sent  Model  Gb/s  %s", bar, "",
                 learn_is_plain(learn) ? "" : "VL wait");
    else
        pen_left(&pen, ROLE_HEADING, area.width, " Flow       SL  VL    Offered");
    pen_newline(&pen);
    for (int i = first; i < first + count && i < (int)learn->sandbox.scene.flow_count; i++)
        draw_flow(learn, &pen, i, bar);
}

/* Flows that do not fit under each other stand in two columns, or scroll with the cursor. */
static void draw_flows(struct learn *learn, struct rect area)
{
    int count = (int)learn->sandbox.scene.flow_count, rows = area.height - 1;
    int columns = count > rows && area.width >= 2 * SHORT_ROW_COLUMNS ? 2 : 1;
    int shown = columns * rows, first = clamp(learn->row - ROW_FLOWS - shown + 1, 0, count - shown);
    int bar = columns == 1 ? clamp(area.width - FULL_ROW_COLUMNS - 2, 0, 40) : 0;
    struct rect heading = area;
    if (columns == 2)
        draw_flow_list(learn, rect_take_left(&area, area.width / 2), first, rows, 0);
    draw_flow_list(learn, area, first + shown - rows, rows, bar);
    struct pen pen = pen_at(heading, 0, 0);
    if (count > shown)
        pen_print(&pen, ROLE_HEADING, " %d of %d", shown, count);
}

static int file_rows(const struct scene *scene)
{
    return !!scene->policy.count + !!scene->partitions.count + !!*scene->file_fault.text;
}

static void draw_files(struct learn *learn, struct rect area)
{
    const struct scene *scene = &learn->sandbox.scene;
    struct pen pen = pen_at(area, 0, 0);
    struct field_row fields;
    for (int row = ROW_FLOWS + (int)scene->flow_count; (fields = field_row(scene, row)).count;
         row++) {
        enum scene_key key = fields.at[0].key;
        struct cells cells = {fields.count};
        for (int i = 0; i < fields.count; i++) {
            cells.text[i] = label_printf("%s", scene_get(scene, key, i).text);
            cells.role[i] = ROLE_TEXT;
        }
        pen_left(&pen, ROLE_DIM, 17, " %s",
                 config_file_name(key == SCENE_POLICY ? CONFIG_POLICY : CONFIG_PARTITIONS));
        draw_cells(learn, &pen, row, &cells, 0);
        pen_newline(&pen);
    }
    if (*scene->file_fault.text)
        pen_print(&pen, ROLE_ERROR, " %s %s", glyph_of_severity(SEVERITY_ERROR),
                  scene->file_fault.text);
}

static void draw_heading(const struct learn *learn, struct pen *pen)
{
    const char *title = learn->lesson ? "The port" : learn->title.text;
    if (!learn_is_revealed(learn))
        pen_heading(pen, "The set-up");
    else
        pen_heading(pen, "%s, simulated: %s, %s at %u a second", title,
                    text_count(learn->sandbox.now, "packet time").text,
                    learn->playing ? "playing" : "paused", learn_speed(learn));
}

/* A lesson about the files can do without the wire. */
static int rows_besides_flows(const struct learn *learn)
{
    int files = file_rows(&learn->sandbox.scene);
    int tables = learn_is_plain(learn) ? 0 : ROW_FLOWS;
    return 1 + tables + 1 + files + (learn_is_revealed(learn) && !files ? WIRE_ROWS : 0);
}

int learn_sandbox_rows(const struct learn *learn)
{
    int flows = (int)learn->sandbox.scene.flow_count;
    return rows_besides_flows(learn) + (flows > FEW_FLOWS ? (flows + 1) / 2 : flows);
}

static bool uses_sl2vl(const struct scene *scene)
{
    for (unsigned i = 0; i < scene->flow_count; i++)
        if (scene->flow[i].route != ROUTE_BY_VL)
            return true;
    return false;
}

void learn_draw_sandbox(struct learn *learn, struct rect area)
{
    const struct scene *scene = &learn->sandbox.scene;
    int flows = (int)scene->flow_count, room = area.height - rows_besides_flows(learn);
    int flow_rows = flows <= room ? flows : clamp(room, 1, (flows + 1) / 2);
    int spare = room - flow_rows - (learn_is_revealed(learn) && file_rows(scene) ? WIRE_ROWS : 0);
    int gap = spare >= 8;

    struct pen pen = pen_at(area, 0, 0);
    draw_heading(learn, &pen);
    if (uses_sl2vl(scene) && spare >= (learn_is_revealed(learn) ? 3 : 2)) {
        draw_sl2vl(scene, &pen);
        pen.y += gap;
    }
    if (!learn_is_plain(learn)) {
        draw_table(learn, &pen, TABLE_HIGH);
        draw_table(learn, &pen, TABLE_LOW);
        draw_settings(learn, &pen);
    }
    rect_take_top(&area, pen.y + gap);
    draw_flows(learn, rect_take_top(&area, 1 + flow_rows));
    rect_take_top(&area, gap);
    draw_files(learn, rect_take_top(&area, file_rows(scene) + (file_rows(scene) && gap)));
    if (learn_is_revealed(learn))
        learn_draw_wire(learn, area);
}
