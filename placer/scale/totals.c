/* A model of which only the totals are known: a chain of equal layers, whose time an anchor then
 * sets. */
#include "placer/scale/study.h"

#include "base/options.h"
#include "base/units.h"

#include <inttypes.h>
#include <math.h>

enum {
    LAYERS = 24
};

gx_status gx_graph_of_totals(const gx_scale_options *options, gx_graph **graph, gx_error **error)
{
    double count;
    gx_graph_options given;
    gx_status status = gx_quantity_parse(GX_QUANTITY_COUNT, options->parameters, &count, error);
    if (status == GX_OK && (count < 1 || count > 1e13)) {
        status =
            gx_fail(error, GX_INVALID, "it must be from 1 to 10T, not %s", options->parameters);
    }
    if (status != GX_OK) {
        gx_error_prepend(error, "--parameters: ");
        return status;
    }
    GX_TRY(gx_options_read(&given, sizeof given, options->graph_options, error));
    char text[400];
    int length = snprintf(
        text, sizeof text,
        "train: {loss: 'layers.%d.layer'}\n"
        "nodes:\n"
        "  - {name: batch, op: input, shape: [%u], dtype: bool}\n"
        "  - {name: layers, repeat: %d, inputs: [batch],\n"
        "     nodes: [{name: layer, op: opaque, inputs: [in], time: 10ms, weight_bytes: %" PRId64
        "}]}\n",
        LAYERS - 1, options->batch ? options->batch : 1, LAYERS, 4 * (int64_t)ceil(count / LAYERS));
    gx_graph_options own = {sizeof own, .training = given.training,
                            .training_count = given.training_count,
                            .loader_rate = given.loader_rate};
    GX_TRY(gx_graph_parse("--parameters", text, (size_t)length, &own, graph, error));
    GX_KEEP((*graph)->name,
            gx_arena_format((*graph)->arena, "A model of %s parameters", options->parameters));
    return gx_strings_add(
        (*graph)->arena, &(*graph)->assumptions,
        "With no graph, the model is a chain of %d equal layers with f32 gradients, and its inputs "
        "and activations take no memory and no time to copy.",
        LAYERS);
}
