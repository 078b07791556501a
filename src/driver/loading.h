/* Putting a feed's data into a session. */
#ifndef GX_DRIVER_LOADING_H
#define GX_DRIVER_LOADING_H

#include "driver/feed.h"

/* Fills every input and weight of the session, with batch number `batch` of each data set. */
gx_status gx_feed_all(const gx_feed *feed, const gx_plan *plan, gx_session *session, uint64_t batch,
                      gx_error **error);

/* The same for the data sets alone, and only in that iteration's slot. It allocates nothing. */
gx_status gx_feed_batch(const gx_feed *feed, const gx_plan *plan, gx_session *session,
                        uint64_t batch, uint64_t iteration, gx_error **error);

/* Makes the session of an ensemble ready for that step of the run. Step 0 also undoes whatever
 * earlier steps have done to weights and to the optimizer's state. */
gx_status gx_feed_step(const gx_feed *feed, const gx_plan *plan, gx_session *session, uint64_t step,
                       gx_error **error);

#endif
