/* OpenSM's command line, as its getopt_long_only() reads it: a long option takes one dash or two,
 * and may be cut short. */
#include "sm/session/local_opensm.h"

/* Of OpenSM 3.3.23's letters, those that take a value. */
#define VALUE_LETTERS "FciwOfdDglLstaumXRMUSPYZpnqkCGH"

enum {
    TORUS_CONFIG = 1, /* it has no letter */
};

struct long_option {
    const char *name;
    size_t shortest; /* that no other option starts with */
    char letter;
};

/* The value of any other is a word with no dash, which is passed over. */
static const struct long_option long_options[] = {
    {"config", 4, 'F'},
    {"qos", 3, 'Q'},
    {"qos_policy_file", 4, 'Y'},
    {"Pconfig", 2, 'P'},
    {"routing_engine", 3, 'R'},
    {"guid", 4, 'g'},
    {"torus_config", 2, TORUS_CONFIG},
};

/* With one dash, these would else be read as runs of letters that lead to one of ours. */
static const char *const other_names[] = {"reassign_lids",
                                          "erase_log_file",
                                          "honor_guid2lid",
                                          "once",
                                          "verbose",
                                          "retries",
                                          "root_guid_file",
                                          "guid_routing_order_file",
                                          "guid_routing_order_no_scatter"};

static void take(struct master_source *source, char letter, const char *value)
{
    char **text = letter == 'F'            ? &source->path[CONFIG_OPENSM]
                  : letter == 'Y'          ? &source->path[CONFIG_POLICY]
                  : letter == 'P'          ? &source->path[CONFIG_PARTITIONS]
                  : letter == 'R'          ? &source->routing_engine
                  : letter == TORUS_CONFIG ? &source->torus_file
                                           : NULL;
    source->qos |= letter == 'Q';
    if (letter == 'g')
        source->guid = strtoull(value, NULL, 16);
    if (text) {
        free(*text);
        *text = *value ? xstrdup(value) : NULL;
    }
}

static const struct long_option *find_long(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(long_options); i++)
        if (length >= long_options[i].shortest && !strncmp(long_options[i].name, name, length))
            return &long_options[i];
    return NULL;
}

static bool is_other_name(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        if (length > 1 && !strncmp(other_names[i], name, length))
            return true;
    return false;
}

/* True if it takes `next` for its value. */
static bool read_option(const char *word, const char *next, struct master_source *source)
{
    bool two_dashes = word[1] == '-';
    const char *name = word + 1 + two_dashes;
    size_t length = strcspn(name, "=");
    const struct long_option *option = find_long(name, length);
    if (option) {
        take(source, option->letter, name[length] ? name + length + 1 : next);
        return option->letter != 'Q' && !name[length];
    }
    for (const char *at = name; *at && !two_dashes && !is_other_name(name, length); at++) {
        take(source, *at, at[1] ? at + 1 : next);
        if (strchr(VALUE_LETTERS, *at))
            return !at[1];
    }
    return false;
}

void opensm_read_arguments(const char *arguments, size_t length, struct master_source *source)
{
    const char *end = arguments + length;
    bool is_value = true; /* the first is the program's name */
    for (const char *word = arguments, *next; word < end; word = next) {
        next = word + strlen(word) + 1;
        if (!is_value && !strcmp(word, "--"))
            return;
        is_value = !is_value && *word == '-' && read_option(word, next < end ? next : "", source);
    }
}
