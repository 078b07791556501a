/* A machine as a file that reads back to the same rates and routes. */
#include "report/machine.h"

#include "base/units.h"
#include "report/yaml.h"

#include <inttypes.h>
#include <string.h>

/* Nothing is rounded away, and the decimal point is a full stop in every locale. */
static gx_shown spell_number(double value, const char *unit)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%.15g", value);
    size_t whole = strspn(digits, "0123456789e+-");
    const char *fraction = digits + whole + strcspn(digits + whole, "0123456789");
    gx_shown spelt;
    snprintf(spelt.text, sizeof spelt.text, "%.*s%s%s%s", (int)whole, digits, *fraction ? "." : "",
             fraction, unit);
    return spelt;
}

static gx_shown spell_bandwidth(double bytes_per_s)
{
    return spell_number(bytes_per_s / 1e9, "GB/s");
}

static gx_shown spell_flop_rate(double flops_per_s)
{
    return flops_per_s < 1e12 ? spell_number(flops_per_s / 1e9, "GFLOP/s")
                              : spell_number(flops_per_s / 1e12, "TFLOP/s");
}

/* In the largest unit that divides it. */
static gx_shown spell_whole(int64_t value, int64_t step, const char *const *units)
{
    for (; value && value % step == 0 && units[1]; units++) {
        value /= step;
    }
    gx_shown spelt;
    snprintf(spelt.text, sizeof spelt.text, "%" PRId64 "%s", value, *units);
    return spelt;
}

static gx_shown spell_bytes(int64_t bytes)
{
    return spell_whole(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", NULL});
}

static gx_shown spell_ns(int64_t ns)
{
    return spell_whole(ns, 1000, (const char *const[]){"ns", "us", "ms", NULL});
}

static const char *remark_on(gx_source source)
{
    if (source == GX_SOURCE_CATALOGUE) {
        return "  # from the catalogue";
    }
    return source == GX_SOURCE_ASSUMED ? "  # assumed" : "";
}

static void write_figure(FILE *stream, const char *key, gx_shown value, gx_source source)
{
    if (source != GX_SOURCE_UNKNOWN) {
        fprintf(stream, "    %s: %s%s\n", key, value.text, remark_on(source));
    }
}

/* `start` is all that comes before the text on its line. */
static void write_text(FILE *stream, const char *start, const char *text)
{
    if (text) {
        fputs(start, stream);
        gx_yaml_write_text(stream, text);
        fputc('\n', stream);
    }
}

static void write_peers(const gx_machine *machine, uint32_t gpu, FILE *stream)
{
    uint32_t others = 0;
    uint32_t peers = 0;
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        others += id != gpu && machine->devices.items[id].kind == GX_DEVICE_GPU;
        peers += gx_machine_are_peers(machine, gpu, id);
    }
    if (others == 0) {
        return;
    }
    if (peers == 0 || peers == others) {
        fprintf(stream, "    peer: %s\n", peers ? "true" : "false");
        return;
    }
    const char *separator = "    peer: [";
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        if (gx_machine_are_peers(machine, gpu, id)) {
            fputs(separator, stream);
            gx_yaml_write_text(stream, machine->devices.items[id].name);
            separator = ", ";
        }
    }
    fputs("]\n", stream);
}

static void write_device(const gx_machine *machine, uint32_t id, FILE *stream)
{
    const gx_device *device = &machine->devices.items[id];
    write_text(stream, "  - name: ", device->name);
    write_text(stream, "    kind: ", gx_device_kind_name(device->kind));
    write_text(stream, "    model: ", device->model);
    write_text(stream, "    pci: ", device->pci);
    write_figure(stream, "memory", spell_bytes(device->memory_bytes), device->memory_source);
    write_figure(stream, "reserve", spell_bytes(device->reserve_bytes), device->reserve_source);
    write_figure(stream, "workspace", spell_bytes(device->workspace_bytes),
                 device->workspace_source);
    write_figure(stream, "flops", spell_flop_rate(device->flops_per_s.value),
                 device->flops_per_s.source);
    write_figure(stream, "tf32_flops", spell_flop_rate(device->tf32_flops_per_s.value),
                 device->tf32_flops_per_s.source);
    write_figure(stream, "memory_bandwidth", spell_bandwidth(device->memory_bytes_per_s.value),
                 device->memory_bytes_per_s.source);
    write_figure(stream, "launch", spell_ns((int64_t)device->launch_ns.value),
                 device->launch_ns.source);
    if (device->copy_engines != GX_UNLIMITED_ENGINES) {
        fprintf(stream, "    copy_engines: %" PRIu32 "\n", device->copy_engines);
    }
    if (device->kind == GX_DEVICE_GPU) {
        write_peers(machine, id, stream);
    }
}

/* A link whose bandwidth was worked out is written by its generation or count. As a stated
 * bandwidth, staged copies would no longer be derated over it. */
static void write_link(const gx_machine *machine, const gx_link *link, FILE *stream)
{
    fputs("  - {between: [", stream);
    gx_yaml_write_text(stream, gx_machine_vertex_name(machine, link->from));
    fputs(", ", stream);
    gx_yaml_write_text(stream, gx_machine_vertex_name(machine, link->to));
    fprintf(stream, "], kind: %s", gx_path_kind_name(link->kind));
    if (link->pcie_generation) {
        fprintf(stream, ", gen: %" PRIu32 ", width: %" PRIu32, link->pcie_generation, link->lanes);
    } else if (link->lanes) {
        fprintf(stream, ", count: %" PRIu32, link->lanes);
    } else {
        fprintf(stream, ", bandwidth: %s", spell_bandwidth(link->bytes_per_s).text);
    }
    if (!link->usual_latency && (link->latency_ns || link->lanes)) {
        fprintf(stream, ", latency: %s", spell_ns(link->latency_ns).text);
    }
    fprintf(stream, "}%s", remark_on(link->source));
    if (link->lanes) {
        fprintf(stream, ": %s", gx_show_bandwidth(link->bytes_per_s).text);
    }
    fputc('\n', stream);
}

void gx_machine_write_yaml(const gx_machine *machine, FILE *stream)
{
    fputs("version: 1\n", stream);
    write_text(stream, "name: ", *machine->name ? machine->name : NULL);
    if (!machine->contention) {
        fputs("contention: false\n", stream);
    }
    fputs("devices:\n", stream);
    for (uint32_t id = 0; id < machine->devices.count; id++) {
        write_device(machine, id, stream);
    }
    fputs(machine->switches.count ? "switches:\n" : "", stream);
    for (uint32_t i = 0; i < machine->switches.count; i++) {
        write_text(stream, "  - ", machine->switches.items[i]);
    }
    fputs(machine->links.count ? "links:\n" : "", stream);
    for (uint32_t id = 0; id < machine->links.count; id += 2) {
        write_link(machine, &machine->links.items[id], stream);
    }
    if (machine->assumptions.count) {
        fputs("# Results repeat these. Take one out when you replace the figures that it is "
              "about.\nassumptions:\n",
              stream);
    }
    for (uint32_t i = 0; i < machine->assumptions.count; i++) {
        write_text(stream, "  - ", machine->assumptions.items[i]);
    }
}
