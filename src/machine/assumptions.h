/* Saying which of a machine's figures were neither stated nor measured. */
#ifndef GX_MACHINE_ASSUMPTIONS_H
#define GX_MACHINE_ASSUMPTIONS_H

#include "machine/machine.h"

/* Adds to the machine's `assumptions`, once it has its routes. */
gx_status gx_machine_list_assumptions(gx_machine *machine);

#endif
