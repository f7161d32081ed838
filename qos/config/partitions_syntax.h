/* The words of partitions.conf. Private to qos/config/. */
#pragma once

#include "reader.h"

/* `name=value`, trimmed; `value.at` is NULL if there is no equals sign. */
struct pair {
    struct slice name, value;
};

struct pair pair_split(struct slice text);

/* These read one item of a line, and report what is wrong with it. */
void partitions_read_flag(struct reader *reader, unsigned line, struct pair pair,
                          struct partition_entry *entry);
void partitions_read_group_flag(struct reader *reader, unsigned line, struct pair pair,
                                struct group_flags *flags);
/* False if `item` is no member, which is left to the caller to report. NONE gives MEMBER_NONE. */
bool partitions_read_member(struct reader *reader, struct pair item,
                            struct partition_member *member);
void partitions_refuse_member(struct reader *reader, unsigned line, struct slice name);
