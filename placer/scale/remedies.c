/* What would help, and from which batch on more devices pay: each by planning and simulating again.
 */
#include "placer/scale/study.h"

#include "base/numbers.h"
#include "base/units.h"
#include "machine/link_rates.h"

#include <inttypes.h>

enum {
    MOST_BATCH_FACTOR = 256,
    BISECTIONS = 4,
    BRIDGE_LINKS = 2
};

/* A count that gives this share of its ideal needs no help. */
#define GOOD_EFFICIENCY 0.9

/* The study's setting, but for the choices that a row has made already and that are costly to make
 * again. */
static gx_setting setting_like(const gx_study *study, const gx_scaling_row *row)
{
    gx_setting setting = study->setting;
    setting.request.exchange = gx_schedule_formation(row->schedule)->exchange;
    setting.request.precedent = gx_schedule_formation(row->schedule)->devices;
    return setting;
}

typedef enum {
    NO_PLAN,
    LOSES,
    PAYS
} outcome;

typedef struct {
    const gx_study *study;
    const gx_scaling_row *from;
    const gx_scaling_row *to;
    int64_t unit; /* that every batch is a multiple of */
} step_up;

static gx_status try_batch(const step_up *step, int64_t units, outcome *result)
{
    gx_pace_found found[2];
    for (int i = 0; i < 2; i++) {
        const gx_scaling_row *row = i ? step->to : step->from;
        gx_setting setting = setting_like(step->study, row);
        setting.batch = units * step->unit;
        GX_TRY(gx_study_try(step->study, &setting, row->devices, &found[i]));
    }
    *result = !found[0].step_ns || !found[1].step_ns ? NO_PLAN
              : gx_scaling_pays(found[1].samples_per_s / found[0].samples_per_s,
                                step->from->devices, step->to->devices)
                  ? PAYS
                  : LOSES;
    return GX_OK;
}

/* Doubles or halves the batch until the answer changes, and then narrows that down. `losing` ends
 * as 0 if the least batch pays, and `paying` if none does. */
static gx_status search_batches(const step_up *step, int64_t *losing, int64_t *paying)
{
    int64_t most = MOST_BATCH_FACTOR * gx_max(*losing, *paying);
    outcome result = LOSES;
    for (int bisections = 0; result != NO_PLAN && bisections < BISECTIONS;) {
        int64_t next = *paying ? (*losing + *paying) / 2 : 2 * *losing;
        if (next == *losing || next > most) {
            break;
        }
        bisections += *losing && *paying;
        GX_TRY(try_batch(step, next, &result));
        *paying = result == PAYS ? next : *paying;
        *losing = result == LOSES ? next : *losing;
    }
    return GX_OK;
}

/* It is about the first step up that does not pay, or if all do, the first of them. */
static step_up choose_step_up(const gx_study *study)
{
    const gx_scaling *scaling = study->scaling;
    step_up chosen = {study};
    const gx_scaling_row *from = gx_scaling_baseline(scaling);
    for (const gx_scaling_row *to = from + 1; to < scaling->rows.items + scaling->rows.count;
         to++) {
        if (!to->schedule) {
            continue;
        }
        bool pays = gx_scaling_pays(gx_scaling_rate(to, false) / gx_scaling_rate(from, false),
                                    from->devices, to->devices);
        if (!chosen.to || !pays) {
            chosen.from = from;
            chosen.to = to;
        }
        if (!pays) {
            break;
        }
        from = to;
    }
    return chosen;
}

gx_status gx_find_break_even(const gx_study *study)
{
    gx_scaling *scaling = study->scaling;
    step_up step = choose_step_up(study);
    if (!step.to || step.to->limited_by == GX_LIMIT_INPUT) {
        return GX_OK;
    }
    int64_t shares[2] = {(int64_t)gx_schedule_replicas(step.from->schedule),
                         (int64_t)gx_schedule_replicas(step.to->schedule)};
    step.unit = (scaling->fixed_total ? shares[1] * (shares[1] % shares[0] ? shares[0] : 1) : 1) *
                gx_max(study->setting.request.micro_batches, 1);
    bool pays = gx_scaling_pays(gx_scaling_rate(step.to, false) / gx_scaling_rate(step.from, false),
                                step.from->devices, step.to->devices);
    int64_t own = gx_max(scaling->batch / step.unit, 1);
    int64_t losing = pays ? 0 : own;
    int64_t paying = pays ? own : 0;
    GX_TRY(search_batches(&step, &losing, &paying));
    bool learnt_nothing = own > 1 && (pays ? paying == own && !losing : losing == own && !paying);
    scaling->break_even.from = step.from->devices;
    scaling->break_even.to = learnt_nothing ? 0 : step.to->devices;
    scaling->break_even.batch = paying * step.unit;
    scaling->break_even.largest_tried = gx_max(losing, paying) * step.unit;
    return GX_OK;
}

static gx_status try_remedy(const gx_study *study, const gx_scaling_row *row,
                            const gx_setting *setting, const char *kind, const char *change)
{
    gx_scaling *scaling = study->scaling;
    gx_pace_found found;
    if (!change) {
        return GX_NO_MEMORY;
    }
    GX_TRY(gx_study_try(study, setting, row->devices, &found));
    if (found.step_ns) {
        GX_PUSH(scaling->arena, scaling->remedies,
                (gx_remedy){kind, change, row->devices, found.samples_per_s,
                            found.samples_per_s / gx_scaling_rate(row, false)});
    }
    return GX_OK;
}

/* The two directions of a bridge, as the whole route between two GPUs. */
static gx_status add_bridge(gx_arena *arena, gx_machine *machine, gx_route *routes, uint32_t a,
                            uint32_t b, gx_link link)
{
    for (int way = 0; way < 2; way++) {
        gx_route *route = &routes[(size_t)(way ? b : a) * machine->devices.count + (way ? a : b)];
        link.from = way ? b : a;
        link.to = way ? a : b;
        link.capacity_bytes_per_s = link.bytes_per_s;
        *route = (gx_route){NULL, 1, link.kind, link.bytes_per_s, link.latency_ns, link.source};
        GX_KEEP(route->links, gx_arena_copy(arena, &machine->links.count, 1, sizeof *route->links));
        GX_PUSH(arena, machine->links, link);
    }
    return GX_OK;
}

/* Bridges each GPU of the row to the next, or else only every other one, which makes pairs. */
static gx_status try_nvlink(const gx_study *study, const gx_scaling_row *row, uint32_t stride)
{
    gx_arena *arena = study->scaling->arena;
    gx_machine *bridged;
    gx_plan_totals totals = gx_plan_count(row->schedule->plan);
    gx_route *routes;
    gx_ids gpus = {0};
    GX_TRY(gx_copy_wiring(arena, study->setting.machine, &bridged, &routes));
    for (uint32_t device = 0; device < bridged->devices.count; device++) {
        if (totals.op_counts[device] && gx_machine_is(bridged, device, GX_DEVICE_GPU)) {
            GX_PUSH(arena, gpus, device);
        }
    }
    gx_link link = {0};
    for (uint32_t i = 0; gpus.count > 1 && i + stride <= gpus.count; i += stride) {
        uint32_t a = gpus.items[i];
        uint32_t b = gpus.items[(i + 1) % gpus.count];
        gx_path_kind kind = gx_machine_route(bridged, a, b)->kind;
        if (kind != GX_PATH_NVLINK && kind != GX_PATH_XGMI) {
            link = gx_link_nvlink(BRIDGE_LINKS, bridged->devices.items[a].card);
            GX_TRY(add_bridge(arena, bridged, routes, a, b, link));
        }
    }
    gx_setting setting = setting_like(study, row);
    setting.request.exchange = study->setting.request.exchange;
    setting.machine = bridged;
    const char *where = gpus.count == 2 ? "between them"
                        : stride == 2   ? "on each pair"
                                        : "all round the ring";
    return link.bytes_per_s == 0
               ? GX_OK
               : try_remedy(study, row, &setting, stride == 2 ? "nvlink_pairs" : "nvlink",
                            gx_arena_format(arena, "NVLink of %s %s",
                                            gx_show_bandwidth(link.bytes_per_s).text, where));
}

static gx_status try_faster_loader(const gx_study *study, const gx_scaling_row *row)
{
    gx_setting setting = setting_like(study, row);
    setting.request.loader_samples_per_s = 0;
    double needed = gx_samples_per_s(row->schedule->samples, row->schedule->unfed_ns);
    return try_remedy(study, row, &setting, "loader",
                      gx_arena_format(study->scaling->arena, "A loader of %s samples/s",
                                      gx_show_rate(needed).text));
}

static gx_status try_larger_batch(const gx_study *study, const gx_scaling_row *row)
{
    uint32_t before = study->scaling->remedies.count;
    gx_setting setting = setting_like(study, row);
    for (int factor = 4; factor > 1 && study->scaling->remedies.count == before; factor /= 2) {
        setting.batch = factor * study->setting.batch;
        GX_TRY(try_remedy(
            study, row, &setting, "batch",
            gx_arena_format(study->scaling->arena, "A batch of %" PRId64, setting.batch)));
    }
    return GX_OK;
}

static gx_status try_own_processes(const gx_study *study, const gx_scaling_row *row)
{
    gx_setting setting = setting_like(study, row);
    gx_ensemble_request *request = &setting.request;
    request->exchange = study->setting.request.exchange;
    bool is_central =
        request->exchange == GX_EXCHANGE_DEVICE || request->exchange == GX_EXCHANGE_HOST;
    if (!request->host_ns && !request->is_serial && !is_central) {
        return GX_OK;
    }
    request->host_ns = 0;
    request->is_serial = false;
    request->exchange = GX_EXCHANGE_RING;
    return try_remedy(study, row, &setting, "processes",
                      study->scaling->graph->training
                          ? "A process for each replica, and a ring during the backward pass"
                          : "A process for each replica");
}

gx_status gx_find_remedies(const gx_study *study)
{
    const gx_scaling *scaling = study->scaling;
    const gx_scaling_row *first = gx_scaling_baseline(scaling);
    const gx_scaling_row *last = scaling->rows.items + scaling->rows.count - 1;
    while (!last->schedule) {
        last--;
    }
    GX_TRY(last->limited_by == GX_LIMIT_INPUT ? try_faster_loader(study, last) : GX_OK);
    if (gx_scaling_rate(last, false) / last->devices >=
        GOOD_EFFICIENCY * gx_scaling_rate(first, false) / first->devices) {
        return GX_OK;
    }
    GX_TRY(try_own_processes(study, last));
    GX_TRY(try_nvlink(study, last, 2));
    GX_TRY(gx_scaling_devices(scaling, last).count > 2 ? try_nvlink(study, last, 1) : GX_OK);
    return try_larger_batch(study, last);
}
