/* Prints the names of a host list, one a line, as `scontrol show hostnames` does. */
#include "qos/model/hostlist.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    struct host_names names = {0};
    struct error error = {"usage: hostnames LIST"};
    bool good = argc == 2;
    for (const char *at = argv[argc - 1]; good && *at; at += *at == ',') {
        char *item = xstrndup(at, hostlist_item_length(at));
        good = hostlist_expand(item, &names, &error);
        at += strlen(item);
        free(item);
    }
    vec_each (name, &names)
        puts(*name);
    host_names_free(&names);
    if (!good)
        fprintf(stderr, "%s\n", error.text);
    return !good;
}
