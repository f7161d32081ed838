#include "qos/base/assets.h"

#include <fnmatch.h>

const char *asset_text(const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    char *path = xvasprintf(path_format, args);
    va_end(args);
    const struct asset *asset = assets;
    while (asset->path && strcmp(asset->path, path) != 0)
        asset++;
    free(path);
    return asset->text;
}

const struct asset *asset_next(const struct asset *previous, const char *glob)
{
    for (const struct asset *asset = previous ? previous + 1 : assets; asset->path; asset++)
        if (!fnmatch(glob, asset->path, FNM_PATHNAME))
            return asset;
    return NULL;
}

struct label asset_name(const struct asset *asset)
{
    const char *name = strrchr(asset->path, '/') + 1;
    return label_printf("%.*s", (int)strcspn(name, "."), name);
}
