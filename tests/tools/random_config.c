/* usage: random_config SEED FOLDER QUERIES [GUID[=NAME/P1]...]
 *
 * Writes opensm.conf, qos-policy.conf and partitions.conf, and prints path requests, one a line:
 *     SOURCE_GUID DESTINATION_GUID PKEY SERVICE_ID QOS_CLASS SL     with "-" for none.
 * The ports default to those of tests/fabrics/two-switch.net. */
#include "support/random_config.h"

#include <inttypes.h>

static const struct random_port two_switch[] = {
    {0xc00011, "gpu01/P1"}, {0xc00021, "gpu02/P1"},  {0xc00031, "oss01/P1"},
    {0xc00041, "mds01/P1"}, {0xaa0000, "leaf-a/P1"}, {0xbb0000, "leaf-b/P3"},
};

static void print_number(const char *format, int value)
{
    if (value < 0)
        fputs(" -", stdout);
    else
        printf(format, value);
}

static void print_query(struct random_config *config)
{
    struct random_query query = random_config_query(config);
    printf("0x%" PRIx64 " 0x%" PRIx64, config->ports[query.source].guid,
           config->ports[query.destination].guid);
    print_number(" 0x%04x", query.pkey);
    printf(" %s", query.service_id ? label_printf("0x%" PRIx64, query.service_id).text : "-");
    print_number(" %d", query.qos_class);
    print_number(" %d", query.sl);
    putchar('\n');
}

static bool write_files(const struct random_config *made, const char *folder)
{
    struct error error;
    struct config *config = config_from_texts((const char *const *)made->texts);
    bool written = config_export(config, folder, &error);
    if (!written)
        fprintf(stderr, "%s\n", error.text);
    config_free(config);
    return written;
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc == 5) {
        fputs("usage: random_config SEED FOLDER QUERIES [GUID[=NAME/P1]...]\n", stderr);
        return 2;
    }
    VEC(struct random_port) ports = {0};
    for (int i = 4; i < argc; i++) {
        const char *name = strchr(argv[i], '=');
        *vec_add(&ports) = (struct random_port){strtoull(argv[i], NULL, 0), name ? name + 1 : NULL};
    }
    struct random_config config = {{strtoull(argv[1], NULL, 0)},
                                   ports.count ? ports.at : two_switch,
                                   ports.count ? ports.count : COUNT_OF(two_switch)};
    random_config_make(&config);
    bool written = write_files(&config, argv[2]);
    for (unsigned long count = strtoul(argv[3], NULL, 0); count--;)
        print_query(&config);
    random_config_free(&config);
    vec_free(&ports);
    return !written;
}
