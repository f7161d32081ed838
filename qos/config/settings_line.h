/* One line of opensm.conf, split as OpenSM splits it. Private to qos/config/. */
#pragma once

#include "reader.h"

struct settings_line {
    struct slice key;   /* empty on a blank line */
    struct slice value; /* without its quotes */
};

struct settings_line settings_split(struct slice line);
/* Whether it is upstream's, or one of NVIDIA's that ibqos follows. */
bool settings_key_is_known(const char *key);
/* The word that the line starts with, without a secret that may be stuck to it. */
struct slice settings_leading_word(struct slice text);

/* The lines whose keys upstream OpenSM lacks. They are judged once the whole file is read. */
struct foreign_keys {
    VEC(unsigned) nvidia, unknown;
};

void foreign_keys_note(struct foreign_keys *keys, unsigned line, const char *key);
/* One finding for each slip, and one for all of NVIDIA's keys. Frees `keys`. */
void foreign_keys_report(struct foreign_keys *keys, struct reader *reader);
