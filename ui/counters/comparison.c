#include "ui/comparison.h"

#include <math.h>

#define SIDE "%10s %6s %9s %9s"

double phase_share(const struct phase *phase, unsigned vl)
{
    bool predicted = phase->traffic.vl_transmit[vl].kind == FIGURE_PREDICTED;
    return predicted ? NAN : traffic_share(&phase->traffic, vl);
}

struct label share_text(double share)
{
    return isnan(share) ? label_printf("-") : label_printf("%.1f%%", 100 * share);
}

static struct label wait_text(struct figure wait)
{
    return wait.kind == FIGURE_UNSUPPORTED ? label_printf("-") : figure_count_text(wait);
}

static struct label lane_side(const struct phase *phase, unsigned vl)
{
    return label_printf(SIDE, figure_text(phase->traffic.vl_transmit[vl]).text,
                        share_text(phase_share(phase, vl)).text,
                        share_text(phase->predicted[vl]).text,
                        wait_text(phase->traffic.vl_wait[vl]).text);
}

static struct label total_side(const struct phase *phase)
{
    const struct traffic *traffic = &phase->traffic;
    return label_printf(
        SIDE, figure_text(traffic->transmit).text, share_text(traffic->load.value).text,
        figure_has_value(traffic->load) ? "of link  " : "", wait_text(traffic->wait).text);
}

static void add_line(struct comparison_table *table, struct comparison_line line, const char *name,
                     const char *before, const char *after)
{
    line.text = label_printf("%-4s%s  %s", name, before, after);
    table->line[table->count++] = line;
}

void comparison_tabulate(const struct comparison *comparison, struct comparison_table *table)
{
    const struct phase *before = &comparison->before, *after = &comparison->after;
    table->count = 0;
    add_line(table, (struct comparison_line){LINE_HEADING}, "VL",
             label_printf(SIDE, "Before", "share", "predicted", "waiting").text,
             label_printf(SIDE, "After", "share", "predicted", "waiting").text);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (comparison->lanes >> vl & 1)
            add_line(table, (struct comparison_line){LINE_VL, vl}, label_printf("%u", vl).text,
                     lane_side(before, vl).text, lane_side(after, vl).text);
    add_line(table, (struct comparison_line){LINE_TOTAL}, "all", total_side(before).text,
             total_side(after).text);
}
