#include "qos/base/assets.h"
#include "support/testing.h"
#include "ui/console/theme.h"

#include <math.h>

#define HEAD "[theme]\nversion = 1\n"

static struct theme parsed(const char *text)
{
    struct theme theme;
    struct error error;
    if (!theme_parse(text, "t", &theme, &error))
        fail_msg("%s", error.text);
    return theme;
}

static void assert_style(struct style style, int foreground, int background, unsigned attributes)
{
    assert_int_equal(style.foreground, foreground);
    assert_int_equal(style.background, background);
    assert_int_equal(style.attributes, attributes);
}

static void roles_fall_back_to_fewer_colours(void **state)
{
    (void)state;
    struct theme theme = parsed(HEAD "[256-colours]\ntext = 252 on 234\nselected = on 238\n"
                                     "[8-colours]\ngood = green underline\n");
    assert_style(theme_style(&theme, PALETTE_256, ROLE_GOOD, ROLE_TEXT), 2, 234, STYLE_UNDERLINE);
    assert_style(theme_style(&theme, PALETTE_256, ROLE_GOOD, ROLE_SELECTED), 2, 238,
                 STYLE_UNDERLINE);
    assert_style(theme_style(&theme, PALETTE_256, ROLE_ERROR, ROLE_TEXT), 252, 234, STYLE_BOLD);
    assert_style(theme_style(&theme, PALETTE_8, ROLE_GOOD, ROLE_SELECTED), COLOUR_DEFAULT,
                 COLOUR_DEFAULT, STYLE_REVERSE);
    assert_style(theme_style(&theme, PALETTE_NONE, ROLE_GOOD, ROLE_TEXT), COLOUR_DEFAULT,
                 COLOUR_DEFAULT, 0);
}

static void files_read_the_same_however_they_were_saved(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "\xef\xbb\xbf[theme]\r\nversion = 1\r\n[256-colours]\r\nvl0 = 9 on 4 bold\r\nvl1 = 5\r\n",
        "[theme]\rversion=1\r[256-colours]\rvl0=9 on 4 bold\rvl1=5",
        (" [Theme]\n\tversion\t=\t1 # one\n\n [256-colours]\n  VL0: Bold, 9, on Blue ; x\n  vl1 = "
         "5 "
         "#\n"),
    };
    struct theme clean = parsed(HEAD "[256-colours]\nvl0 = 9 on 4 bold\nvl1 = 5\n");
    assert_style(clean.style[PALETTE_256][ROLE_VL0], 9, 4, STYLE_BOLD);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct theme theme = parsed(forms[i]);
        assert_memory_equal(&theme, &clean, sizeof clean);
    }
}

static void a_bad_theme_names_its_line_and_changes_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "t:1: a theme begins with [theme] and version = 1"},
        {"[theme]\nversion = 2\n",
         "t:2: this is a version 2 theme, and this ibqos reads version 1"},
        {HEAD "[8-colours]\ntitel = red\n", "t:4: there is no role \"titel\"; did you mean title?"},
        {HEAD "[8-colours]\n\nkey = gren\n",
         "t:5: \"gren\" is no colour or attribute; did you mean green?"},
        {HEAD "[8-colours]\nkey = 8\n", "t:4: the colour is 8, but the most is 7"},
        {HEAD "[256-colours]\nkey = 256\n", "t:4: the colour is 256, but the most is 255"},
        {HEAD "[256-colours]\nkey = #ff8800\n",
         "t:4: a colour is a name or a number from 0 to 255, not \"#ff8800\""},
        {HEAD "[256-colours]\nkey = red on\n", "t:4: \"on\" needs a colour after it"},
        {HEAD "[no-colours]\nkey = red\n", "t:4: [no-colours] takes attributes only, not \"red\""},
        {HEAD "[8-colours]\nkey red\n", "t:4: expected [SECTION] or ROLE = STYLE"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct theme theme = parsed(HEAD), before = theme;
        struct error error;
        assert_false(theme_parse(cases[i][0], "t", &theme, &error));
        assert_string_equal(error.text, cases[i][1]);
        assert_memory_equal(&theme, &before, sizeof theme);
    }
}

/* WCAG's relative luminance of one of xterm's colours from 16 on. */
static double luminance(int colour)
{
    static const int levels[] = {0, 95, 135, 175, 215, 255}, places[] = {36, 6, 1};
    static const double weights[] = {0.2126, 0.7152, 0.0722};
    double sum = 0;
    assert_in_range(colour, 16, 255);
    for (int i = 0; i < 3; i++) {
        double part =
            (colour >= 232 ? 8 + (colour - 232) * 10 : levels[(colour - 16) / places[i] % 6]) /
            255.0;
        sum += weights[i] * (part <= 0.04045 ? part / 12.92 : pow((part + 0.055) / 1.055, 2.4));
    }
    return sum;
}

static void assert_legible(const char *name, double least)
{
    struct theme theme = parsed(asset_text("themes/%s.theme", name));
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct style style = theme_style(&theme, PALETTE_256, role, ROLE_TEXT);
        double ratio = (luminance(style.foreground) + 0.05) / (luminance(style.background) + 0.05);
        if (role != ROLE_BORDER && fmax(ratio, 1 / ratio) < least)
            fail_msg("%s: role %d has a contrast of %.1f", name, role, fmax(ratio, 1 / ratio));
        for (enum role other = ROLE_VL0; other < role; other++)
            assert_int_not_equal(theme.style[PALETTE_256][other].foreground, style.foreground);
    }
}

static void built_in_themes_are_legible_and_tell_lanes_apart(void **state)
{
    (void)state;
    assert_legible("dark", 4);
    assert_legible("light", 3);
    assert_legible("colour-blind", 4);
    assert_legible("high-contrast", 5);
    struct theme mono = parsed(asset_text("themes/mono.theme"));
    for (enum role role = 0; role < ROLE_COUNT; role++)
        assert_int_equal(theme_style(&mono, PALETTE_256, role, ROLE_TEXT).foreground,
                         COLOUR_DEFAULT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(roles_fall_back_to_fewer_colours),
        cmocka_unit_test(files_read_the_same_however_they_were_saved),
        cmocka_unit_test(a_bad_theme_names_its_line_and_changes_nothing),
        cmocka_unit_test(built_in_themes_are_legible_and_tell_lanes_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
