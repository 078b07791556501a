/* What the parts that recover PyTorch's parameters share. They edit the decoded model, before any
 * name has been chosen. */
#ifndef GX_IO_ONNX_PARAMETERS_H
#define GX_IO_ONNX_PARAMETERS_H

#include "io/onnx/reader.h"
#include "io/safetensors.h"

#include <string.h>

/* Why a weight may not train as it does in PyTorch. Each has one note. */
typedef enum {
    GX_DOUBT_FOLDED,
    GX_DOUBT_TOGETHER,
    GX_DOUBT_APART,
    GX_DOUBT_TIED,
    GX_DOUBT_KEPT_APART,
    GX_DOUBT_COUNT
} gx_doubt;

typedef struct {
    gx_onnx_reader *reader;
    gx_arena *arena;
    GX_VECTOR(gx_onnx_tensor *) initializers; /* NULL where one was taken out */
    gx_names initializer_ids;
    gx_names made_values;   /* the inputs, and the steps' results */
    gx_tensor_file weights; /* that the graph will run with; empty if that is not known */
    gx_strings doubts[GX_DOUBT_COUNT];
    gx_names doubted[GX_DOUBT_COUNT];
} gx_recovery;

/* torchscript.c and dynamo.c: one for each exporter. */
gx_status gx_recover_from_torchscript(gx_recovery *state);
gx_status gx_recover_from_dynamo(gx_recovery *state, gx_bytes signature);

/* The initializer of that name, if it is an array of floats; else GX_NONE. */
uint32_t gx_recovery_find(const gx_recovery *state, const char *name);

/* Whether a weight that the model lacks is wanted: to be trained, or to take a checkpoint's. */
bool gx_recovery_wants(const gx_recovery *state, const char *name);

/* Whether an initializer may give way to the weight that it was made from. It stays if the weights'
 * file has numbers for it, and that is noted. */
gx_status gx_recovery_may_tie(gx_recovery *state, const char *name, bool *may);

bool gx_recovery_is_free(const gx_recovery *state, const char *name);

/* These add an initializer: with another's numbers, or a vector of zeros of another's type. */
gx_status gx_recovery_add_copy(gx_recovery *state, const char *name, uint32_t original);
gx_status gx_recovery_add_zeros(gx_recovery *state, const char *name, uint32_t like, int64_t size);

/* Adds a step. Earlier pointers to steps are then stale, but not those to their nodes. */
gx_status gx_recovery_add_transpose(gx_recovery *state, const char *matrix, const char *result,
                                    int64_t opset);

gx_status gx_recovery_doubt(gx_recovery *state, gx_doubt doubt, const char *name);

static inline bool gx_onnx_is_op(const gx_onnx_node *node, const char *op_type)
{
    return strcmp(node->op_type, op_type) == 0 && gx_onnx_is_default_domain(node->domain);
}

#endif
