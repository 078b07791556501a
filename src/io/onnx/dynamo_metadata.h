/* What torch.onnx.export(dynamo=True) says, in a model's metadata, of the program behind it. */
#ifndef GX_IO_ONNX_DYNAMO_METADATA_H
#define GX_IO_ONNX_DYNAMO_METADATA_H

#include "io/onnx/parameters.h"

/* A tensor of the module's own: a parameter, a buffer or a constant. */
typedef struct {
    const char *name; /* as in the state dict */
    bool is_parameter;
} gx_torch_member;

/* A call of one of PyTorch's operators. It may have become several steps. */
typedef struct {
    const char *op; /* like "linear" */
    gx_ids members; /* those among its arguments, in the order that ONNX takes them */
} gx_torch_call;

typedef struct {
    GX_VECTOR(gx_torch_member) members;
    gx_names member_ids;
    GX_VECTOR(gx_torch_call) calls;
    uint32_t *call_of_step; /* GX_NONE for a step that names none */
    bool *is_fused;         /* for each step: it does the work of several calls */
    gx_ids *made_from;      /* for each initializer: the members that it is, or was folded from */
} gx_torch_program;

/* It covers the steps and the initializers that there are now. Text that it does not understand
 * is passed over. */
gx_status gx_read_torch_program(const gx_recovery *state, gx_bytes signature,
                                gx_torch_program *program);

#endif
