/* What batch_normalization and dropout do in a training step, written as other nodes. */
#ifndef GX_OPS_TRAINING_MODES_H
#define GX_OPS_TRAINING_MODES_H

#include "ops/op.h"

gx_training_mode gx_train_batch_norm, gx_train_dropout;

/* The params of a dropout in training mode. */
typedef struct {
    double ratio;
    uint64_t key;
} gx_dropout_params;

#endif
