/* Rings of devices, in which each sends to the next and the last to the first. */
#ifndef GX_MACHINE_RINGS_H
#define GX_MACHINE_RINGS_H

#include "machine/machine.h"

/* Whether they are two or more different GPUs, each with a route to the next. */
bool gx_is_ring_of_gpus(const gx_machine *machine, const uint32_t *ring, uint32_t count);

/* How many times this ring's bandwidth a collective library gets, by running further rings over the
 * direct links between these GPUs that it leaves idle. At least 1. */
double gx_parallel_rings(const gx_machine *machine, const uint32_t *ring, uint32_t count);

/* Copies that all run at once. Start one with `uses` zeroed for each of the machine's links. */
typedef struct {
    const gx_machine *machine;
    uint32_t *uses;
} gx_crowd;

/* Adds a copy, or with a `change` of -1 takes it away. */
void gx_crowd_change(const gx_crowd *crowd, uint32_t from, uint32_t to, int change);

/* What one of those copies gets if each link is split evenly; 0 without a route. `narrowest`, which
 * may be NULL, gets the shared link that holds it to that, or GX_NONE. */
double gx_crowd_bytes_per_s(const gx_crowd *crowd, uint32_t from, uint32_t to, uint32_t *narrowest);

#endif
