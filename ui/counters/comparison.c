#include "ui/comparison.h"

#include <math.h>

enum {
    NUMBER_COLUMNS = 4,
    NAMED_COLUMNS = 10,
};

double phase_share(const struct phase *phase, unsigned vl)
{
    bool predicted = phase->traffic.vl_transmit[vl].kind == FIGURE_PREDICTED;
    return predicted ? NAN : traffic_share(&phase->traffic, vl);
}

struct label phase_classes(const struct phase *phase, const struct classes *classes, unsigned vl)
{
    struct node node = {.type = NODE_CA};
    struct port then = {.node = &node, .vls = DATA_VLS, .live.every_row = phase->tuning.row};
    return classes_on_vl(classes, &then, STAGE_LIVE, vl);
}

struct label share_text(double share)
{
    return isnan(share) ? label_printf("-") : label_printf("%.1f%%", 100 * share);
}

struct label name_column(const char *name, unsigned columns)
{
    size_t length = 0;
    unsigned used = 0;
    for (; name[length]; length++) {
        bool begins_character = (name[length] & 0xc0) != 0x80;
        if (begins_character && used + 1 == columns)
            break;
        used += begins_character;
    }
    return label_printf("%.*s%-*s", (int)length, name, (int)(columns - used),
                        name[length] ? ">" : "");
}

static struct label wait_text(struct figure wait)
{
    return wait.kind == FIGURE_UNSUPPORTED || wait.kind == FIGURE_PENDING ? label_printf("-")
                                                                          : figure_count_text(wait);
}

/* Names of classes take their room from the last column. */
static struct label side_text(bool named, const char *rate, const char *share,
                              const char *predicted, const char *wait)
{
    return label_printf("%10s %6s %9s %*s", rate, share, predicted, named ? 6 : 9, wait);
}

static struct label lane_side(bool named, const struct phase *phase, unsigned vl)
{
    return side_text(named, figure_text(phase->traffic.vl_transmit[vl]).text,
                     share_text(phase_share(phase, vl)).text, share_text(phase->predicted[vl]).text,
                     wait_text(phase->traffic.vl_wait[vl]).text);
}

static struct label total_side(bool named, const struct phase *phase)
{
    const struct traffic *traffic = &phase->traffic;
    if (traffic_shows_stall(traffic))
        return label_printf("%10s %6s %*s stalled", figure_text(traffic->transmit).text,
                            share_text(traffic->load.value).text, named ? 8 : 11,
                            traffic_stall_text(traffic).text);
    return side_text(
        named, figure_text(traffic->transmit).text, share_text(traffic->load.value).text,
        figure_has_value(traffic->load) ? "of link  " : "", wait_text(traffic->wait).text);
}

static struct label lost_side(const struct traffic *traffic)
{
    return figure_has_value(traffic->lost)
               ? label_printf("%10s lost", figure_text(traffic->lost).text)
               : (struct label){""};
}

static void add_line(struct comparison_table *table, bool named, struct comparison_line line,
                     const char *name, struct label before, struct label after)
{
    line.text =
        label_printf("%s%s  %s", name_column(name, named ? NAMED_COLUMNS : NUMBER_COLUMNS).text,
                     before.text, after.text);
    table->line[table->count++] = line;
}

static bool has_lost_line(const struct comparison *comparison)
{
    return traffic_shows_stall(&comparison->before.traffic) ||
           traffic_shows_stall(&comparison->after.traffic);
}

int comparison_lines(const struct comparison *comparison)
{
    return 2 + __builtin_popcount(comparison->lanes) + has_lost_line(comparison);
}

void comparison_tabulate(const struct comparison *comparison, const struct classes *classes,
                         struct comparison_table *table)
{
    const struct phase *before = &comparison->before, *after = &comparison->after;
    bool named = classes->count > 1;
    table->count = 0;
    add_line(table, named, (struct comparison_line){LINE_HEADING}, "VL",
             side_text(named, "Before", "share", "predicted", "ticks"),
             side_text(named, "After", "share", "predicted", "ticks"));
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (comparison->lanes >> vl & 1)
            add_line(table, named, (struct comparison_line){LINE_VL, vl},
                     label_printf("%u %s", vl, phase_classes(after, classes, vl).text).text,
                     lane_side(named, before, vl), lane_side(named, after, vl));
    add_line(table, named, (struct comparison_line){LINE_TOTAL}, "all", total_side(named, before),
             total_side(named, after));
    if (has_lost_line(comparison))
        add_line(table, named, (struct comparison_line){LINE_TOTAL}, "",
                 label_printf("%-*s", (int)strlen(total_side(named, before).text),
                              lost_side(&before->traffic).text),
                 lost_side(&after->traffic));
}
