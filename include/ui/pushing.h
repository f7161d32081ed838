/* What the commands that write to a fabric, and the Changes view, share. */
#pragma once

#include "sm/push/operations.h"
#include "ui/command.h"

/* From the call's flags. On false, return STATUS_USAGE. */
bool pushing_request(struct call *call, struct push_request *request);
/* Prints the report, makes it the call's result, and frees it. */
enum status pushing_end(struct call *call, bool succeeded, struct push_report *report);
/* "2025-03-14 09:26:53", in local time. */
struct label pushing_time_text(double seconds);
/* A push's state as the history shows it: "lost" if nothing is left of a live one. */
const char *pushing_state_name(const struct push_entry *entry, struct push_remains remains);
/* "; lost on 3 ports", or nothing. */
struct label pushing_remains_text(struct push_remains remains);
