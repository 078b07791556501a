/* A machine as text for people. */
#include "report/machine.h"

#include "base/text.h"
#include "base/units.h"
#include "report/text.h"

#include <inttypes.h>
#include <string.h>

/* Runs of processors, as taskset writes them: "0-3,8". A very long list is cut short. */
static gx_shown show_processors(const gx_device *device)
{
    gx_shown shown = {{0}};
    size_t used = 0;
    for (uint32_t first = 0, last = 0; first < device->core_count; first = ++last) {
        const uint32_t *cores = device->cores;
        while (last + 1 < device->core_count && cores[last + 1] == cores[last] + 1) {
            last++;
        }
        char run[32];
        int length = snprintf(run, sizeof run, "%s%" PRIu32, first ? "," : "", cores[first]);
        if (last > first) {
            snprintf(run + length, sizeof run - (size_t)length, "-%" PRIu32, cores[last]);
        }
        bool fits = used + strlen(run) + sizeof ",..." <= sizeof shown.text;
        used += (size_t)snprintf(shown.text + used, sizeof shown.text - used, "%s",
                                 fits ? run : ",...");
        if (!fits) {
            break;
        }
    }
    return shown;
}

static gx_status write_devices(const gx_machine *machine, FILE *stream)
{
    gx_table table = gx_table_begin("lllllr");
    gx_table_row(&table, (const char *const[]){"device", "kind", "model", "PCI address",
                                               "processors", "copy engines"});
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        const gx_device *device = &machine->devices.items[id];
        gx_table_cell(&table, "%s", device->name);
        gx_table_cell(&table, "%s", gx_device_kind_name(device->kind));
        gx_table_cell(&table, "%s", device->model ? device->model : "");
        gx_table_cell(&table, "%s", device->pci ? device->pci : "");
        gx_table_cell(&table, "%s", show_processors(device).text);
        if (device->copy_engines == GX_UNLIMITED_ENGINES) {
            gx_table_cell(&table, "%s", "");
        } else {
            gx_table_cell(&table, "%" PRIu32, device->copy_engines);
        }
    }
    return gx_table_finish(&table, stream);
}

/* Two cells: a figure and where it came from, or `otherwise` if there is none. */
static void add_figure(gx_table *table, gx_shown figure, gx_source source, const char *otherwise)
{
    bool known = source != GX_SOURCE_UNKNOWN;
    gx_table_cell(table, "%s", known ? figure.text : otherwise);
    gx_table_cell(table, "%s", known ? gx_source_name(source) : "");
}

static gx_status write_rates(const gx_machine *machine, FILE *stream)
{
    gx_table table = gx_table_begin("lrlrlrl");
    gx_table_row(&table,
                 (const char *const[]){"device", "f32 rate", "", "memory rate", "", "launch", ""});
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        const gx_device *device = &machine->devices.items[id];
        gx_table_cell(&table, "%s", device->name);
        add_figure(&table, gx_show_flop_rate(device->flops_per_s.value), device->flops_per_s.source,
                   "unknown");
        add_figure(&table, gx_show_bandwidth(device->memory_bytes_per_s.value),
                   device->memory_bytes_per_s.source, "unknown");
        add_figure(&table, gx_show_ns((int64_t)device->launch_ns.value), device->launch_ns.source,
                   "unknown");
    }
    return gx_table_finish(&table, stream);
}

static gx_status write_memory(const gx_machine *machine, FILE *stream)
{
    gx_table table = gx_table_begin("lrlrlrl");
    gx_table_row(&table,
                 (const char *const[]){"device", "memory", "", "reserve", "", "workspace", ""});
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        const gx_device *device = &machine->devices.items[id];
        gx_table_cell(&table, "%s", device->name);
        add_figure(&table, gx_show_bytes(device->memory_bytes), device->memory_source, "no limit");
        add_figure(&table, gx_show_bytes(device->reserve_bytes), device->reserve_source, "");
        add_figure(&table, gx_show_bytes(device->workspace_bytes), device->workspace_source, "");
    }
    return gx_table_finish(&table, stream);
}

static gx_status write_links(const gx_machine *machine, FILE *stream)
{
    gx_table table = gx_table_begin("llrlr");
    gx_table_row(&table, (const char *const[]){"link", "kind", "each way", "", "latency"});
    for (uint32_t id = 0; id < machine->links.count; id += 2) {
        const gx_link *link = &machine->links.items[id];
        const char *kind = gx_path_kind_name(link->kind);
        gx_table_cell(&table, "%s - %s", gx_machine_vertex_name(machine, link->from),
                      gx_machine_vertex_name(machine, link->to));
        if (link->pcie_generation) {
            gx_table_cell(&table, "%s %" PRIu32 " x%" PRIu32, kind, link->pcie_generation,
                          link->lanes);
        } else if (link->lanes) {
            gx_table_cell(&table, "%s x%" PRIu32, kind, link->lanes);
        } else {
            gx_table_cell(&table, "%s", kind);
        }
        add_figure(&table, gx_show_bandwidth(link->bytes_per_s), link->source, "");
        gx_table_cell(&table, "%s", gx_show_ns(link->latency_ns).text);
    }
    return gx_table_finish(&table, stream);
}

static void add_route(gx_table *table, const gx_machine *machine, uint32_t from, uint32_t to)
{
    const gx_route *route = gx_machine_route(machine, from, to);
    if (route->link_count) {
        gx_table_cell(table, "%s%s", gx_show_bandwidth(route->bytes_per_s).text,
                      route->kind == GX_PATH_STAGED ? "*" : "");
    } else {
        gx_table_cell(table, "%s", from == to ? "-" : "no route");
    }
}

/* The matrix, a terminal's width of columns at a time. */
static gx_status write_routes(const gx_machine *machine, FILE *stream)
{
    enum {
        COLUMNS = 6
    };
    uint32_t count = machine->devices.count;
    for (uint32_t first = 0; first < count; first += COLUMNS) {
        uint32_t end = first + COLUMNS < count ? first + COLUMNS : count;
        char alignments[COLUMNS + 2] = {0};
        memset(alignments, 'l', 1 + end - first);
        gx_table table = gx_table_begin(alignments);
        gx_table_cell(&table, "one copy from / to");
        for (uint32_t to = first; to < end; to++) {
            gx_table_cell(&table, "%s", machine->devices.items[to].name);
        }
        for (uint32_t from = 0; from < count; from++) {
            gx_table_cell(&table, "%s", machine->devices.items[from].name);
            for (uint32_t to = first; to < end; to++) {
                add_route(&table, machine, from, to);
            }
        }
        fputc('\n', stream);
        GX_TRY(gx_table_finish(&table, stream));
    }
    return GX_OK;
}

static bool has_staged_route(const gx_machine *machine)
{
    size_t count = machine->devices.count;
    for (size_t pair = 0; pair < count * count; pair++) {
        if (machine->routes[pair].kind == GX_PATH_STAGED) {
            return true;
        }
    }
    return false;
}

gx_status gx_machine_write_text(const gx_machine *machine, FILE *stream)
{
    uint32_t count = machine->devices.count;
    gx_print_line(stream, "%s: %" PRIu32 " device%s", machine->name, count, gx_plural(count));
    fputc('\n', stream);
    GX_TRY(write_devices(machine, stream));
    fputc('\n', stream);
    GX_TRY(write_rates(machine, stream));
    fputc('\n', stream);
    GX_TRY(write_memory(machine, stream));
    if (machine->links.count) {
        fputc('\n', stream);
        GX_TRY(write_links(machine, stream));
    }
    if (!machine->contention) {
        gx_print_line(stream, "Contention is off: copies on one link do not slow each other.");
    }
    if (count > 1) {
        GX_TRY(write_routes(machine, stream));
    }
    if (has_staged_route(machine)) {
        gx_print_line(stream, "* staged through host memory, for lack of peer access");
    }
    gx_print_sentences(stream, "Assumptions", &machine->assumptions);
    return GX_OK;
}
