/* The wire as a strip of packets, newest at the right, and why the latest ones went. */
#include "ui/views/learn.h"

enum {
    LABEL_COLUMNS = 7,
    SENTENCE_ROWS = 2,
};

enum strip {
    STRIP_WIRE,
    STRIP_TABLE,
    STRIP_LANE, /* and one more for each VL */
};

static void draw_slot(struct pen *pen, const struct wire_slot *slot, int strip, int width)
{
    const struct arbiter_packet *packet = &slot->packet;
    bool idle = slot->flow == FLOW_NONE;
    if (strip == STRIP_TABLE)
        pen_left(pen, ROLE_DIM, width, "%s", idle ? "" : packet->table == TABLE_HIGH ? "H" : "L");
    else if (idle || (strip != STRIP_WIRE && packet->vl != strip - STRIP_LANE))
        pen_left(pen, ROLE_BORDER, width, "%s", glyph("·", "."));
    else if (strip == STRIP_WIRE)
        pen_left(pen, role_of_vl(packet->vl), width, "%u", packet->vl);
    else
        pen_left(pen, role_of_vl(packet->vl), width, "%s", glyph("█", "#"));
}

static void draw_strip(const struct sandbox *sandbox, struct pen *pen, int strip)
{
    int width = scene_busy_vls(&sandbox->scene) >> 10 ? 3 : 2;
    if (strip < STRIP_LANE)
        pen_left(pen, strip == STRIP_WIRE ? ROLE_TEXT : ROLE_DIM, LABEL_COLUMNS, " %s",
                 strip == STRIP_WIRE ? "Wire" : "Table");
    else
        pen_left(pen, role_of_vl(strip - STRIP_LANE), LABEL_COLUMNS, " VL%d", strip - STRIP_LANE);
    for (int ago = (pen->area.width - LABEL_COLUMNS - 2) / width - 1; ago >= 0; ago--)
        if (sandbox_slot(sandbox, ago))
            draw_slot(pen, sandbox_slot(sandbox, ago), strip, width);
    if (strip == STRIP_WIRE && sandbox->now)
        pen_print(pen, ROLE_DIM, "%s", glyph("◂", "<"));
    pen_newline(pen);
}

/* The latest first, and then as many before it as fit whole. */
static void draw_sentences(const struct sandbox *sandbox, struct pen *pen, bool history, bool plain)
{
    if (!sandbox->now) {
        pen->x = 1;
        pen_wrap(pen, ROLE_HINT,
                 "Press . to send one packet and see why it went, and a comma to take it back. "
                 "Space plays, and f sends 1,000 at once.");
    }
    const struct wire_slot *slot;
    for (unsigned ago = 0; (!ago || history) && (slot = sandbox_slot(sandbox, ago)); ago++) {
        char *sentence = sandbox_explain(sandbox, slot, plain);
        pen->x = history ? LABEL_COLUMNS : 1;
        int rows = text_wrapped_lines(sentence, pen->area.width - pen->x);
        if (ago && pen->y + rows > pen->area.height) {
            free(sentence);
            return;
        }
        if (history) {
            pen->x = 0;
            pen_left(pen, ROLE_DIM, LABEL_COLUMNS, " %u", sandbox->now - ago);
        }
        pen_wrap(pen, ago ? ROLE_DIM : ROLE_TEXT, "%s", sentence);
        free(sentence);
    }
}

void learn_draw_wire(const struct learn *learn, struct rect area)
{
    const struct sandbox *sandbox = &learn->sandbox;
    uint16_t lanes = scene_busy_vls(&sandbox->scene);
    int spare = area.height - 1 - SENTENCE_ROWS;
    struct pen pen = pen_at(area, 0, 0);
    draw_strip(sandbox, &pen, STRIP_WIRE);
    if (spare > 0 && vlarb_weighted_vls(&sandbox->scene.folded.high)) {
        draw_strip(sandbox, &pen, STRIP_TABLE);
        spare--;
    }
    if (spare >= __builtin_popcount(lanes)) {
        for (int vl = 0; vl < DATA_VLS; vl++)
            if (lanes >> vl & 1)
                draw_strip(sandbox, &pen, STRIP_LANE + vl);
        spare -= __builtin_popcount(lanes);
    }
    pen.y += spare > 0;
    draw_sentences(sandbox, &pen, spare > SENTENCE_ROWS + 1, learn_is_plain(learn));
}
