/* usage: random_torus net|config SEED
 *        random_torus net|config X Y Z HOSTS
 * Prints an ibsim net file, or the torus_config that goes with it: of a seeded torus with failures,
 * or of a whole one of that size with so many hosts on each switch. */
#include "support/random_torus.h"

#include <stdio.h>

static bool read_recipe(int count, char **words, struct torus_recipe *recipe, struct error *error)
{
    uint64_t number[4];
    if (count == 1 && text_to_uint(*words, UINT64_MAX, "SEED", number, error)) {
        *recipe = torus_recipe_random(*number);
        return true;
    }
    if (count != 4)
        return false;
    for (int i = 0; i < count; i++)
        if (!text_to_uint(words[i], 36, "a size", &number[i], error) || !number[i])
            return false;
    *recipe = torus_recipe_whole(number[0], number[1], number[2], number[3]);
    return true;
}

int main(int argc, char **argv)
{
    struct error error = {"usage: random_torus net|config SEED, or net|config X Y Z HOSTS"};
    struct torus_recipe recipe;
    bool net = argc > 1 && !strcmp(argv[1], "net");
    if (!read_recipe(argc - 2, argv + 2, &recipe, &error) ||
        (!net && strcmp(argv[1], "config") != 0)) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    struct random_torus torus = random_torus(&recipe);
    fputs(net ? torus.net : torus.config, stdout);
    random_torus_free(&torus);
    return fflush(stdout) != 0;
}
