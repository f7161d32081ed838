/* A port's waiting and its part in congestion, in the same words in every view. */
#pragma once

#include "sm/monitor/congestion.h"
#include "ui/view.h"

/* Less than this rounds to no stall at all. */
#define LEAST_STALL 0.005

/* "stalled 37%, 37.0 Gb/s lost", "waits 1.2M ticks/s, tick unknown", "not stalled". */
struct label waiting_text(const struct traffic *traffic);
/* For a column: "37%", "1.2M ticks/s", or why there is no figure. */
struct label waiting_cell(const struct traffic *traffic);
/* Whether there is any stall to tell of. */
bool waiting_matters(const struct traffic *traffic);

/* "root", "branch", "held back", "victim?", or nothing; "root?" if `tree` is not sure. */
const char *congestion_word(enum congestion_role role, const struct congestion_tree *tree);
enum role congestion_colour(enum congestion_role role);
/* The port's part and its waiting, "branch: stalled 50%, ...", as far as they fit; or nothing. */
struct label waiting_summary(const struct monitor *monitor, const struct port *port, int columns);

void list_hosts_through(struct console *console, const struct port *port);
/* The same as an action, on the console's port. */
void list_hosts_here(struct console *console, void *state);

#define LIST_HOSTS_HELP "list the hosts that are routed through the port, with their rates"
