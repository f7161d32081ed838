/* Prints the end of docs/console.md from the console's own tables. */
#include "ui/console/frame.h"

static void print_cell(const char *text)
{
    for (; *text; text++)
        printf(strchr("|*<", *text) ? "\\%c" : "%c", *text);
    fputs(" |", stdout);
}

static void print_row(const char *keys, const char *name, const char *help, bool writes)
{
    fputs("|", stdout);
    for (size_t length; keys && *keys; keys += length + !!keys[length]) {
        length = strcspn(keys, " ");
        printf(" `%.*s`", (int)length, keys);
    }
    printf(*name ? " | `%s` | " : " |%s ", name);
    if (!*name)
        fputs("| ", stdout);
    print_cell(label_printf("%s%s", help, writes ? " (not when read-only)" : "").text);
    putchar('\n');
}

static void print_actions(const char *title, const struct action *actions)
{
    printf("\n### %s\n\n| Keys | At the prompt | Does |\n|---|---|---|\n", title);
    for (; actions && actions->name; actions++)
        print_row(actions->keys, actions->name, actions->help, actions->traits & ACTION_WRITES);
}

int main(void)
{
    puts("## Keys\n\n`make keys` writes this section from the tables that the help is made from.");
    print_actions("Everywhere", console_actions);
    for (size_t i = 0; i < COUNT_OF(motion_keys); i++)
        print_row(motion_keys[i].keys, "", motion_keys[i].help, false);
    for (const struct console_command *own = console_commands; own->name; own++)
        print_row(NULL, label_printf("%s %s", own->name, own->arguments).text, own->summary, false);
    for (int id = 0; id < VIEW_COUNT; id++)
        print_actions(label_printf("%d %s", id, views[id]->name).text, views[id]->actions);
    return 0;
}
