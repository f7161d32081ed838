/* The longer commands of counter_commands, and what they share. */
#pragma once

#include "ui/command.h"

enum status run_counters(struct call *call);
enum status run_compare(struct call *call);
enum status run_results(struct call *call);
enum status run_tune(struct call *call);
enum status run_why(struct call *call);

/* Quoted, and with an apostrophe before what a spreadsheet would run as a formula. */
void csv_print_text(FILE *out, const char *text);

/* Says how a sweep went. It has failed only if no port answered. */
enum status call_end_sampling(struct call *call, const struct port_list *ports, size_t unanswered);
