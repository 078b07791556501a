/* The names of training's choices. */
#include "ir/training.h"

#include <stddef.h>
#include <strings.h>

const char *const gx_optimizer_names[] = {"sgd", "momentum", "adam", "adamw", NULL};
const char *const gx_exchange_names[] = {"auto", "ring", "device", "host", NULL};

bool gx_exchange_find(const char *name, gx_exchange *exchange)
{
    for (int known = 0; gx_exchange_names[known]; known++) {
        if (strcasecmp(name, gx_exchange_names[known]) == 0) {
            *exchange = (gx_exchange)known;
            return true;
        }
    }
    return false;
}
