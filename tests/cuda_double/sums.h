/* NCCL's ranks, and how their parts of a sum meet: the nth part that each rank issues, from a call
 * or from a launched graph, belongs to the nth sum. */
#ifndef GX_CUDA_DOUBLE_SUMS_H
#define GX_CUDA_DOUBLE_SUMS_H

#include "capture.h"
#include "elements.h"

typedef struct dbl_meeting dbl_meeting;

typedef struct dbl_clique {
    int size;
    int live_ranks;
    bool goes_directly;      /* wherever two devices are offered access to each other */
    bool is_abandoned;       /* a rank is ending, so sums do nothing */
    dbl_meeting *unfinished; /* the sums that some ranks have yet to come to, oldest first */
} dbl_clique;

struct gx_nccl_rank {
    dbl_clique *clique;
    int number;
    int device;
};

typedef struct dbl_share {
    const struct gx_nccl_rank *rank;
    int device;
    const void *from;
    void *to;
    size_t count;
    dbl_type type;
} dbl_share;

void dbl_submit_share(dbl_stream *stream, const dbl_share *share);

/* Frees the streams that wait for a rank to come, and says whether there were any. */
bool dbl_abandon_sums(dbl_clique *clique);

#endif
