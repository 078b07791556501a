/* The links between devices: who is offered access, and what a direct copy delivers. */
#ifndef GX_CUDA_DOUBLE_PEERS_H
#define GX_CUDA_DOUBLE_PEERS_H

#include "state.h"

/* What cudaDeviceCanAccessPeer answers. */
bool dbl_offers_access(int device, int peer);

/* Copies between two devices are direct once either has enabled access to the other. */
bool dbl_are_peers(int a, int b);

/* What `bytes` that go directly from one device to another meet on the way: GX_DOUBLE_LINK_ZEROS,
 * GX_DOUBLE_LINK_STALE, or else GX_DOUBLE_LINK_GOOD. */
gx_double_link_kind dbl_fate_of(int from, int to, size_t bytes);

/* Puts in `to` what arrives of the bytes at `from`. */
void dbl_deliver(gx_double_link_kind fate, void *to, const void *from, size_t bytes);

#endif
