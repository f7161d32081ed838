#include "support/fixes.h"

/* Two insertions at one place count as touching: they may well be the same key or section. */
static bool edits_touch(const struct line_edit *a, const struct line_edit *b)
{
    uint64_t a_end = (uint64_t)a->line + (a->remove ? a->remove : 1);
    uint64_t b_end = (uint64_t)b->line + (b->remove ? b->remove : 1);
    return a->file == b->file && a->line < b_end && b->line < a_end;
}

static bool any_touch(const struct edits *some, const struct edits *others)
{
    vec_each (a, some)
        vec_each (b, others)
            if (edits_touch(a, b))
                return true;
    return false;
}

void fixes_gather(const struct findings *findings, struct edits *edits)
{
    vec_each (finding, findings) {
        if (finding->fix.edits.count && !any_touch(&finding->fix.edits, edits))
            edits_extend(edits, &finding->fix.edits);
    }
}
