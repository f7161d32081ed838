#include "support/testing.h"
#include "ui/console/canvas.h"
#include "ui/view.h"

#include <locale.h>
#include <math.h>

static struct pen fresh_pen(int width, int height)
{
    return pen_at(canvas_begin(width, height), 0, 0);
}

static void assert_row(int y, const char *expected)
{
    const struct canvas *canvas = canvas_picture();
    struct label row = {""};
    for (int x = 0; x < canvas->width; x++) {
        const wchar_t *text = canvas->cells[y * canvas->width + x].text;
        for (int i = 0; i < CELL_CHARACTERS && text[i]; i++)
            row = label_printf("%s%lc", row.text, (wint_t)text[i]);
    }
    assert_string_equal(row.text, expected);
}

static void long_and_wide_text_is_cut_cleanly(void **state)
{
    (void)state;
    struct pen pen = fresh_pen(8, 4);
    pen_print(&pen, ROLE_TEXT, "a-very-long-name");
    pen_newline(&pen);
    pen_print(&pen, ROLE_TEXT, "計算ノード");
    pen_newline(&pen);
    pen_left(&pen, ROLE_TEXT, 5, "計算機");
    pen_right(&pen, ROLE_TEXT, 3, "e\u0301");
    pen_newline(&pen);
    pen_print(&pen, ROLE_TEXT, "計算計算");
    pen.x = 3;
    pen_print(&pen, ROLE_TEXT, "xy");
    assert_row(0, "a-very-…");
    assert_row(1, "計算ノ… ");
    assert_row(2, "計算…  e\u0301");
    assert_row(3, "計 xy 算");
}

static void control_characters_never_get_through(void **state)
{
    (void)state;
    struct pen pen = fresh_pen(10, 1);
    pen_print(&pen, ROLE_TEXT, "\033[2J\a\xc2\x9b\xff\xe2\x80\xae\n");
    assert_row(0, "?[2J????? ");
}

static void ascii_mode_draws_nothing_else(void **state)
{
    (void)state;
    canvas_set_ascii(true);
    struct pen pen = fresh_pen(14, 1);
    pen_print(&pen, ROLE_TEXT, "né計");
    pen_bar(&pen, ROLE_TEXT, 4, 0.5);
    pen_sparkline(&pen, ROLE_TEXT, (float[]){0, NAN, 1}, 3, 1);
    pen_print(&pen, ROLE_TEXT, "overrun");
    canvas_set_ascii(false);
    assert_row(0, "n??##.._ #ove~");
}

static void wrapping_keeps_its_indent_and_its_area(void **state)
{
    (void)state;
    const char *text = "one two three\nabcdefghij";
    canvas_begin(12, 5);
    struct pen pen = pen_at((struct rect){0, 0, 10, 4}, 2, 0);
    pen_wrap(&pen, ROLE_TEXT, "%s", text);
    assert_int_equal(pen.y, text_wrapped_lines(text, 8));
    pen_print(&pen, ROLE_TEXT, "outside");
    assert_row(0, "  one two   ");
    assert_row(1, "  three     ");
    assert_row(2, "  abcdefgh  ");
    assert_row(3, "  ij        ");
    assert_row(4, "            ");
}

static void a_list_keeps_its_selection_in_sight(void **state)
{
    (void)state;
    struct list list = {0};
    struct rect area = {0, 5, 20, 10};
    list_layout(&list, 100, area);
    list_move(&list, MOTION_LAST);
    list_layout(&list, 100, area);
    assert_int_equal(list.top, 90);
    assert_true(list_click(&list, 3, 7));
    assert_int_equal(list.selected, 92);
    list_layout(&list, 4, area);
    assert_int_equal(list.selected, 3);
    assert_int_equal(list.top, 0);
    assert_false(list_click(&list, 3, 9));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_and_wide_text_is_cut_cleanly),
        cmocka_unit_test(control_characters_never_get_through),
        cmocka_unit_test(ascii_mode_draws_nothing_else),
        cmocka_unit_test(wrapping_keeps_its_indent_and_its_area),
        cmocka_unit_test(a_list_keeps_its_selection_in_sight),
    };
    setlocale(LC_CTYPE, "C.UTF-8");
    canvas_set_ascii(false);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
