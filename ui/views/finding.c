/* What the Checks and the Policy view have in common. */
#include "names.h"
#include "policy_view.h"
#include "qos/config/side_files.h"

struct label finding_place(const struct finding *finding)
{
    const char *file = finding->in_torus_file          ? TORUS_FILE_NAME
                       : finding->file != CONFIG_FILES ? config_file_name(finding->file)
                                                       : NULL;
    if (file)
        return finding->line ? label_printf("%s:%u", file, finding->line)
                             : label_printf("%s", file);
    return finding->ports.count == 1 ? port_fitted(finding->ports.at[0], PLACE_COLUMNS)
                                     : text_count(finding->ports.count, "port");
}

void finding_draw(struct pen *pen, const struct finding *finding, const char *fix_key)
{
    pen_print(pen, role_of_severity(finding->severity), " %s ",
              glyph_of_severity(finding->severity));
    pen_wrap(pen, ROLE_TEXT, "%s", finding->message);
    if (!finding->fix.description)
        return;
    pen_print(pen, fix_key ? ROLE_KEY : ROLE_DIM, "   %s: ", fix_key ? fix_key : "fix");
    pen_wrap(pen, ROLE_GOOD, "%s", finding->fix.description);
}

void finding_draw_source(struct pen *pen, const struct document *document, struct span lines)
{
    for (unsigned line = lines.first; line && line <= lines.last && pen->y < pen->area.height;
         line++) {
        struct slice whole = document_line(document, line);
        size_t most = 4 * (size_t)pen->area.width;
        char *text = settings_display_line(
            (struct slice){whole.at, whole.length < most ? whole.length : most});
        pen_print(pen, ROLE_DIM, "%5u  ", line);
        pen_print(pen, ROLE_TEXT, "%s", text);
        pen_newline(pen);
        free(text);
    }
}

void finding_apply(struct console *console, const struct finding *finding)
{
    struct error result;
    bool applied = review_apply_fix(console_session(console), finding, NULL, &result);
    console_say(console, applied ? SEVERITY_NOTE : SEVERITY_WARNING, "%s", result.text);
}

void finding_draw_position(const struct list *list, struct rect detail)
{
    if (list->count <= list->area.height)
        return;
    struct label text = label_printf(" rows %d-%d of %d ", list->top + 1,
                                     list->top + list->area.height, list->count);
    struct pen pen = pen_at(detail, detail.width - text_columns(text.text) - 1, 0);
    pen_print(&pen, ROLE_DIM, "%s", text.text);
}

double finding_animate(struct console *console, void *state)
{
    (void)state;
    return review_is_current(console_session(console)) ? 0 : FINDING_STEP_SECONDS;
}
