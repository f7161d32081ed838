/* What an operator types: tables, targets, and the words of a line. */
#include "qos/model/target.h"
#include "support/fuzz.h"
#include "ui/command.h"

static void read_as_tables(const char *text)
{
    struct error error;
    struct vlarb table, again;
    struct sl2vl row, row_again;
    if (vlarb_parse(text, &table, &error) && table.count &&
        (!vlarb_parse(vlarb_format(&table).text, &again, &error) ||
         memcmp(&table, &again, sizeof table) != 0))
        abort();
    if (sl2vl_parse(text, &row, &error) &&
        (!sl2vl_parse(sl2vl_format(&row).text, &row_again, &error) ||
         memcmp(&row, &row_again, sizeof row) != 0))
        abort();
}

static void read_as_target(const char *text)
{
    struct error error;
    struct port_list ports = {0};
    struct fabric *fabric = fabric_new();
    fabric_add_node(fabric, 1, NODE_SWITCH, 4, "sw")->ports[0].lid = 1;
    fabric_add_node(fabric, 2, NODE_CA, 2, "host mlx5_0");
    fabric_add_node(fabric, 3, NODE_CA, 1, "host mlx5_1");
    fabric_index(fabric);
    target_ports(fabric, NULL, text, &ports, &error);
    vec_free(&ports);
    fabric_free(fabric);
}

/* After `help`, which needs no session and changes nothing. */
static void read_as_line(const char *text)
{
    struct error error;
    struct front_end front = {.caller = CALLER_BATCH, .out = fmemopen(NULL, 1 << 16, "w")};
    char *quoted = command_quote(text), *line = xasprintf("help %s", text);
    char *quoted_line = xasprintf("help -- %s", quoted);
    command_run_line(&front, line, &error);
    if ((command_run_line(&front, quoted_line, &error) == STATUS_OK) !=
        (command_find(text) != NULL))
        abort();
    fclose(front.out);
    free(quoted_line);
    free(line);
    free(quoted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    read_as_tables(text);
    read_as_target(text);
    read_as_line(text);
    free(text);
    return 0;
}
