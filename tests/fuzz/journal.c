/* Any bytes as a journal, and as the body of a push, which the checksum would otherwise keep out.
 */
#include "sm/push/journal.h"
#include "sm/push/record.h"
#include "support/fuzz.h"

#include <stdio.h>

static struct fabric *small_fabric(void)
{
    struct fabric *fabric = fabric_new();
    struct node *sw = fabric_add_node(fabric, 1, NODE_SWITCH, 3, "switch");
    struct node *host = fabric_add_node(fabric, 2, NODE_CA, 1, "host");
    node_each_port (port, sw)
        port->guid = 1;
    host->ports[1].guid = 3;
    fabric_cable(&sw->ports[1], fabric->local = &host->ports[1]);
    fabric_each_port (port, fabric) {
        port->known = true;
        port->low_cap = port->high_cap = 8;
    }
    fabric_index(fabric);
    return fabric;
}

static void take_back(const char *body, const char *owed)
{
    struct fabric *fabric = small_fabric();
    struct record record = {0};
    struct error error;
    if (record_decode(&record, fabric, body, owed, NULL, &error)) {
        plan_reverse(&record.plan);
        plan_text(&record.plan);
        struct plan_steps steps = {0};
        struct change_groups groups = {0};
        vec_each (change, &record.plan) {
            plan_order(fabric, change->port, &change->before, &change->after, &steps);
            change_groups_add(&groups, change->port, &change->before, &change->after, NULL);
        }
        change_groups_free(&groups);
        vec_free(&steps);
    }
    record_free(&record);
    fabric_free(fabric);
}

static void read_journal(const char *bytes, size_t length)
{
    struct journal journal = {0};
    struct error error;
    if (journal_parse(&journal, bytes, length, &error) && journal.length > length)
        abort();
    vec_each (entry, &journal.entries) {
        take_back(entry->body, entry->owed);
        free(journal_push_line(entry));
        free(journal_state_line(&entry->head, entry->owed));
    }
    journal_free(&journal);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_journal((const char *)data, size);

    /* The same again, with each line given its right checksum. */
    char *text = memcpy(xcalloc(size + 1, 1), data, size), *mended;
    size_t length;
    FILE *stream = open_memstream(&mended, &length);
    fputs("ibqos journal 1\n", stream);
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n"), *tab = strchr(line, '\t');
        if (tab)
            fprintf(stream, "%016lx%s\n", hash_bytes(tab + 1, strlen(tab + 1)), tab);
    }
    fclose(stream);
    read_journal(mended, length);
    free(mended);
    free(text);
    return 0;
}
