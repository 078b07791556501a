/* Loops that only training needs: gradients, batch statistics, dropout's mask and a loss. */
#include "runtime/cpu/loops/loops.h"
#include "runtime/cpu/loops/vector.h"

enum {
    /* Independent partial results in a sum: several vectors' worth, to hide latency. */
    PARTS = 16,
    /* Rows that are added between reading a column's sums and writing them. */
    ROWS_AT_ONCE = 4,
    PRODUCT_VECTORS = 4
};

/* `vectors` vectors of channels from `channel`, each of which has `count` lanes. */
INLINED void add_some_products(const gx_cpu_pixel_pairs *pairs, float *sums, int64_t channel,
                               int vectors, int64_t count)
{
    vec own[PRODUCT_VECTORS] = {{0}};
    for (int64_t i = 0; i < pairs->count; i++) {
        const float *dy = pairs->dy + i * pairs->dy_step + channel;
        const float *x = pairs->x + i * pairs->x_step + channel;
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            own[v] += load_up_to(dy + v * LANES, count) * load_up_to(x + v * LANES, count);
        }
    }
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        float *sum = sums + channel + v * LANES;
        store_up_to(sum, load_up_to(sum, count) + own[v], count);
    }
}

static void add_products(const gx_cpu_pixel_pairs *pairs, float *sums, int64_t channels)
{
    int64_t channel = 0;
    for (; channel + PRODUCT_VECTORS * LANES <= channels; channel += PRODUCT_VECTORS * LANES) {
        add_some_products(pairs, sums, channel, PRODUCT_VECTORS, LANES);
    }
    for (; channel < channels; channel += LANES) {
        add_some_products(pairs, sums, channel, 1, channels - channel);
    }
}

/* Adds one element's terms, as gx_cpu_channel_terms defines them. */
INLINED void add_terms(const float *x, const float *dy, int64_t at, double origin, bool has_dy,
                       double *plain, double *products)
{
    double distance = x[at] - origin;
    double factor = has_dy ? dy[at] : distance;
    *plain += factor;
    *products += factor * distance;
}

INLINED void sum_some_rows(const float *x, const float *dy, const double *restrict origins,
                           double *restrict plain, double *restrict products, int64_t first,
                           int64_t apart, int64_t channels, int rows, bool has_dy)
{
    for (int64_t channel = 0; channel < channels; channel++) {
        double own_plain = plain[channel];
        double own_products = products[channel];
        UNROLLED
        for (int row = 0; row < rows; row++) {
            add_terms(x, dy, (first + row * apart) * channels + channel, origins[channel], has_dy,
                      &own_plain, &own_products);
        }
        plain[channel] = own_plain;
        products[channel] = own_products;
    }
}

/* The rows that go together are far apart, so that each is a stream that a prefetcher can follow.
 */
INLINED void sum_all_rows(gx_cpu_channel_terms terms, int64_t rows, int64_t channels, bool has_dy)
{
    int64_t apart = rows / ROWS_AT_ONCE;
    for (int64_t row = 0; row < apart; row++) {
        sum_some_rows(terms.x, terms.dy, terms.origins, terms.plain, terms.products, row, apart,
                      channels, ROWS_AT_ONCE, has_dy);
    }
    for (int64_t row = apart * ROWS_AT_ONCE; row < rows; row++) {
        sum_some_rows(terms.x, terms.dy, terms.origins, terms.plain, terms.products, row, 0,
                      channels, 1, has_dy);
    }
}

static void sum_pixels(const gx_cpu_channel_terms *terms, int64_t pixels, int64_t channels)
{
    if (terms->dy) {
        sum_all_rows(*terms, pixels, channels, true);
    } else {
        sum_all_rows(*terms, pixels, channels, false);
    }
}

INLINED void sum_in_parts(gx_cpu_channel_terms terms, int64_t count, bool has_dy)
{
    double origin = *terms.origins;
    double plain[PARTS] = {0};
    double products[PARTS] = {0};
    int64_t i = 0;
    for (; i + PARTS <= count; i += PARTS) {
#pragma GCC unroll 1
        for (int part = 0; part < PARTS; part++) {
            add_terms(terms.x, terms.dy, i + part, origin, has_dy, &plain[part], &products[part]);
        }
    }
    double all_plain = 0;
    double all_products = 0;
    for (; i < count; i++) {
        add_terms(terms.x, terms.dy, i, origin, has_dy, &all_plain, &all_products);
    }
    for (int part = 0; part < PARTS; part++) {
        all_plain += plain[part];
        all_products += products[part];
    }
    *terms.plain += all_plain;
    *terms.products += all_products;
}

static void sum_plane(const gx_cpu_channel_terms *terms, int64_t count)
{
    if (terms->dy) {
        sum_in_parts(*terms, count, true);
    } else {
        sum_in_parts(*terms, count, false);
    }
}

static double squared_distance(const float *a, const float *b, int64_t count)
{
    double parts[PARTS] = {0};
    int64_t i = 0;
    for (; i + PARTS <= count; i += PARTS) {
#pragma GCC unroll 1
        for (int part = 0; part < PARTS; part++) {
            double distance = (double)a[i + part] - b[i + part];
            parts[part] += distance * distance;
        }
    }
    double sum = 0;
    for (; i < count; i++) {
        double distance = (double)a[i] - b[i];
        sum += distance * distance;
    }
    for (int part = 0; part < PARTS; part++) {
        sum += parts[part];
    }
    return sum;
}

static void draw_mask(uint64_t stream, uint64_t first, uint32_t dropped_below, uint8_t *kept,
                      int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        kept[i] = gx_mask_keeps(stream, first + (uint64_t)i, dropped_below);
    }
}

/* For each lane, the number of the tap that holds its first maximum or its first NaN. */
INLINED vec_mask find_winners(const gx_cpu_window_taps *window, const float *x, int64_t count)
{
    vec most = load_up_to(x + window->offsets[0], count);
    vec_mask winners = {0};
    for (int32_t tap = 1; tap < window->count; tap++) {
        vec next = load_up_to(x + window->offsets[tap], count);
        vec_mask stays = (next <= most) | is_nan(most);
        most = choose(stays, most, next);
        winners = (stays & winners) | (~stays & tap);
    }
    return winners;
}

INLINED void give_to_winners(const gx_cpu_window_taps *window, const float *x, const float *dy,
                             float *dx, int64_t count)
{
    vec_mask winners = find_winners(window, x, count);
    vec given = load_up_to(dy, count);
    for (int32_t tap = 0; tap < window->count; tap++) {
        float *sums = dx + window->offsets[tap];
        store_up_to(sums, load_up_to(sums, count) + zero_where(winners != tap, given), count);
    }
}

static void give_to_maxima(const gx_cpu_window_taps *given, const float *x, const float *dy,
                           float *dx)
{
    const gx_cpu_window_taps window = *given;
    int64_t at = 0;
    for (; at + LANES <= window.channels; at += LANES) {
        give_to_winners(&window, x + at, dy + at, dx + at, LANES);
    }
    if (at < window.channels) {
        give_to_winners(&window, x + at, dy + at, dx + at, window.channels - at);
    }
}

static void give_to_all(const gx_cpu_window_taps *given, float divisor, const float *dy, float *dx)
{
    const gx_cpu_window_taps window = *given;
    for (int64_t at = 0; at < window.channels; at += LANES) {
        int64_t count = window.channels - at;
        vec share = load_up_to(dy + at, count) / divisor;
        for (int64_t tap = 0; tap < window.count; tap++) {
            float *sums = dx + window.offsets[tap] + at;
            store_up_to(sums, load_up_to(sums, count) + share, count);
        }
    }
}

const gx_cpu_training_loops LOOPS_NAMED(training) = {
    .add_products = add_products,
    .sum_pixels = sum_pixels,
    .sum_plane = sum_plane,
    .squared_distance = squared_distance,
    .draw_mask = draw_mask,
    .give_to_maxima = give_to_maxima,
    .give_to_all = give_to_all,
};
