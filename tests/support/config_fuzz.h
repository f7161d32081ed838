/* What the fuzz targets of OpenSM's three files share. */
#pragma once

#include "qos/config.h"

/* Reads the bytes as that file, uses the result and applies its fixes. Aborts on a broken promise.
 */
void config_fuzz(enum config_file file, const uint8_t *data, size_t size);
