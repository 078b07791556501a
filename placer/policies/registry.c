/* Every policy, one line each. */
#include "placer/search.h"

#include "base/nearest.h"
#include "base/text.h"

extern const gx_policy gx_policy_single;
extern const gx_policy gx_policy_first;
extern const gx_policy gx_policy_fill;
extern const gx_policy gx_policy_round_robin;
extern const gx_policy gx_policy_heft;

const gx_policy *const gx_policies[] = {
    &gx_policy_manual, &gx_policy_auto,        &gx_policy_single, &gx_policy_first,
    &gx_policy_fill,   &gx_policy_round_robin, &gx_policy_heft,
};
const size_t gx_policy_count = GX_COUNT_OF(gx_policies);

const char *gx_policy_name(size_t index)
{
    return index < gx_policy_count ? gx_policies[index]->name : NULL;
}

const char *gx_policy_summary(size_t index)
{
    return index < gx_policy_count ? gx_policies[index]->summary : NULL;
}

gx_status gx_policy_find(const char *name, const gx_policy **policy, gx_error **error)
{
    gx_nearest nearest = {.word = name};
    for (size_t i = 0; i < gx_policy_count; i++) {
        if (gx_text_matches_loosely(name, gx_policies[i]->name)) {
            *policy = gx_policies[i];
            return GX_OK;
        }
        gx_nearest_offer(&nearest, gx_policies[i]->name);
    }
    gx_status status =
        gx_fail(error, GX_INVALID, "unknown policy '%s'%s", name, gx_nearest_hint(&nearest));
    for (size_t i = 0; !nearest.best && i < gx_policy_count; i++) {
        gx_error_append(error, "%s%s", i ? ", " : "; there are ", gx_policies[i]->name);
    }
    return status;
}
