/* Reading a machine file's devices. */
#include "io/machine_yaml.h"

#include "machine/catalogue.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* One entry of `devices:`. */
typedef struct {
    gx_machine_builder *builder;
    const gx_yaml_file *file;
    const gx_yaml *map;
    gx_device device;
} device_reader;

static gx_status fail_unknown_model(const gx_yaml_file *file, const gx_yaml *model)
{
    enum {
        MOST_LISTED = 5
    };
    gx_status status = gx_yaml_fail(file, model, "the catalogue has no model '%s'", model->text);
    unsigned listed = 0;
    for (size_t i = 0; gx_card_at(i) && listed < MOST_LISTED; i++) {
        if (gx_card_resembles(gx_card_at(i), model->text)) {
            gx_error_append(file->error, "%s'%s'",
                            listed++ ? ", " : " (near it: ", gx_card_at(i)->name);
        }
    }
    gx_error_append(file->error,
                    "%s; to describe it yourself, state 'flops' and 'memory_bandwidth', and "
                    "'memory' if it is limited",
                    listed ? ")" : "");
    return status;
}

static gx_status read_stated_kind(const gx_yaml_file *file, const gx_yaml *node,
                                  gx_device_kind *kind)
{
    const char *text;
    GX_TRY(gx_yaml_text(file, node, "'kind'", &text));
    *kind = strcasecmp(text, "cpu") == 0 ? GX_DEVICE_CPU : GX_DEVICE_GPU;
    if (strcasecmp(text, gx_device_kind_name(*kind)) != 0) {
        return gx_yaml_fail(file, node, "a device's 'kind' must be cpu or gpu, not '%s'", text);
    }
    return GX_OK;
}

static gx_status read_kind(const device_reader *reader, const char *name, const gx_card *card,
                           gx_device_kind *kind)
{
    const gx_yaml *node = gx_yaml_get(reader->map, "kind");
    gx_device_name spelt;
    if (node) {
        GX_TRY(read_stated_kind(reader->file, node, kind));
    } else if (gx_device_name_parse(name, &spelt)) {
        *kind = spelt.kind;
    } else if (card) {
        *kind = GX_DEVICE_GPU;
    } else {
        return gx_yaml_fail(reader->file, reader->map, "device '%s' needs a 'kind': cpu or gpu",
                            name);
    }
    if (card && *kind == GX_DEVICE_CPU) {
        return gx_yaml_fail(reader->file, gx_yaml_get(reader->map, "model"),
                            "'%s' is a CPU device, but %s is a GPU", name, card->name);
    }
    return GX_OK;
}

/* Starts the device from what its name, kind and model imply. */
static gx_status read_identity(device_reader *reader)
{
    const gx_yaml_file *file = reader->file;
    const gx_yaml *name_node;
    const char *name;
    GX_TRY(gx_yaml_require(file, reader->map, "a device", "name", &name_node));
    GX_TRY(gx_yaml_text(file, name_node, "a device's 'name'", &name));

    const gx_yaml *model_node = gx_yaml_get(reader->map, "model");
    const char *model = NULL;
    const gx_card *card = NULL;
    if (model_node) {
        GX_TRY(gx_yaml_text(file, model_node, "'model'", &model));
        card = gx_card_find(model);
        if (!card &&
            !(gx_yaml_get(reader->map, "flops") && gx_yaml_get(reader->map, "memory_bandwidth"))) {
            return fail_unknown_model(file, model_node);
        }
    }
    gx_device_kind kind;
    GX_TRY(read_kind(reader, name, card, &kind));
    reader->device = card ? gx_device_from_card(card) : gx_device_bare(kind);
    reader->device.name = name;
    reader->device.model = card ? card->name : model;
    reader->device.at = gx_yaml_at(file, name_node);
    return GX_OK;
}

/* Whether `text` has a hexadecimal digit wherever `form` has an x, and otherwise equals it. */
static bool has_form(const char *text, const char *form)
{
    for (; *form; text++, form++) {
        if (*form == 'x' ? !isxdigit((unsigned char)*text) : *text != *form) {
            return false;
        }
    }
    return !*text;
}

/* lspci leaves out the domain and nvidia-smi gives it eight digits; both become the usual four. */
static gx_status read_pci(device_reader *reader)
{
    const gx_yaml *node = gx_yaml_get(reader->map, "pci");
    if (!node) {
        return GX_OK;
    }
    const char *text;
    GX_TRY(gx_yaml_text(reader->file, node, "'pci'", &text));
    char *address;
    GX_KEEP(address, gx_arena_format(reader->builder->scratch, "%s%s",
                                     has_form(text, "xx:xx.x") ? "0000:" : "", text));
    while (*address == '0' && strcspn(address, ":") > 4) {
        address++;
    }
    if (!has_form(address, "xxxx:xx:xx.x") && !has_form(address, "xxxxx:xx:xx.x")) {
        return gx_yaml_fail(reader->file, node,
                            "'pci' must be an address such as 0000:3b:00.0, not '%s'", text);
    }
    for (char *next = address; *next; next++) {
        *next = (char)tolower((unsigned char)*next);
    }
    reader->device.pci = address;
    return GX_OK;
}

/* Leaves `figure` alone if the key is not there. */
static gx_status read_figure(const device_reader *reader, const char *key, gx_quantity kind,
                             gx_figure *figure)
{
    const gx_yaml *node = gx_yaml_get(reader->map, key);
    if (!node) {
        return GX_OK;
    }
    char what[32];
    snprintf(what, sizeof what, "'%s'", key);
    figure->source = GX_SOURCE_STATED;
    return gx_yaml_quantity(reader->file, node, what, kind, &figure->value);
}

static gx_status read_size(const device_reader *reader, const char *key, int64_t *bytes,
                           gx_source *source)
{
    gx_figure size = {0};
    GX_TRY(read_figure(reader, key, GX_QUANTITY_BYTES, &size));
    if (size.source == GX_SOURCE_STATED) {
        *bytes = (int64_t)size.value;
        *source = size.source;
    }
    return GX_OK;
}

static gx_status read_memory(device_reader *reader)
{
    gx_device *device = &reader->device;
    GX_TRY(read_size(reader, "memory", &device->memory_bytes, &device->memory_source));
    if (device->memory_source == GX_SOURCE_STATED) {
        device->reserve_bytes = device->workspace_bytes = 0;
        device->reserve_source = device->workspace_source = GX_SOURCE_UNKNOWN;
    }
    GX_TRY(read_size(reader, "reserve", &device->reserve_bytes, &device->reserve_source));
    GX_TRY(read_size(reader, "workspace", &device->workspace_bytes, &device->workspace_source));
    if (device->reserve_bytes + device->workspace_bytes > device->memory_bytes) {
        return gx_yaml_fail(reader->file, reader->map,
                            "the reserve and workspace of '%s' come to %s, and it has only %s",
                            device->name,
                            gx_show_bytes(device->reserve_bytes + device->workspace_bytes).text,
                            gx_show_bytes(device->memory_bytes).text);
    }
    return GX_OK;
}

static gx_status read_speeds(device_reader *reader)
{
    enum {
        MOST_ENGINES = 1024
    };
    gx_device *device = &reader->device;
    GX_TRY(read_figure(reader, "flops", GX_QUANTITY_FLOP_RATE, &device->flops_per_s));
    GX_TRY(read_figure(reader, "tf32_flops", GX_QUANTITY_FLOP_RATE, &device->tf32_flops_per_s));
    GX_TRY(read_figure(reader, "memory_bandwidth", GX_QUANTITY_BANDWIDTH,
                       &device->memory_bytes_per_s));
    GX_TRY(read_figure(reader, "launch", GX_QUANTITY_TIME, &device->launch_ns));
    const gx_yaml *node = gx_yaml_get(reader->map, "copy_engines");
    if (node) {
        int64_t engines;
        GX_TRY(gx_yaml_integer(reader->file, node, "'copy_engines'", 0, MOST_ENGINES, &engines));
        device->copy_engines = (uint32_t)engines;
    }
    return GX_OK;
}

static gx_status read_device(gx_machine_builder *builder, const gx_yaml_file *file,
                             const gx_yaml *map)
{
    static const char *const keys[] = {
        "name",    "kind",         "model", "pci",        "memory",
        "reserve", "workspace",    "flops", "tf32_flops", "memory_bandwidth",
        "launch",  "copy_engines", "peer",  NULL};
    device_reader reader = {builder, file, map};
    GX_TRY(gx_yaml_check_keys(file, map, "a device", keys));
    GX_TRY(read_identity(&reader));
    GX_TRY(read_pci(&reader));
    GX_TRY(read_memory(&reader));
    GX_TRY(read_speeds(&reader));
    return gx_machine_add_device(builder, &reader.device);
}

static gx_status read_peer_list(const gx_machine *machine, const gx_yaml_file *file,
                                const gx_yaml *list, bool *listed)
{
    for (uint32_t i = 0; i < list->count; i++) {
        const gx_yaml *item = &list->items[i];
        const char *spelling;
        uint32_t peer;
        GX_TRY(gx_yaml_text(file, item, "a peer", &spelling));
        GX_TRY(gx_machine_require(machine, spelling, gx_yaml_at(file, item), &peer, file->error));
        if (machine->devices.items[peer].kind != GX_DEVICE_GPU) {
            return gx_yaml_fail(file, item, "'%s' is not a GPU, so it cannot be a peer", spelling);
        }
        listed[peer] = true;
    }
    return GX_OK;
}

static gx_status read_peers(gx_machine_builder *builder, const gx_yaml_file *file, uint32_t gpu,
                            const gx_yaml *node)
{
    const gx_machine *machine = builder->machine;
    if (machine->devices.items[gpu].kind != GX_DEVICE_GPU) {
        return gx_yaml_fail(file, node, "only a GPU can have 'peer'");
    }
    bool all = false;
    bool listed[GX_MAX_DEVICES] = {0};
    if (node->kind == GX_YAML_LIST) {
        GX_TRY(read_peer_list(machine, file, node, listed));
    } else {
        GX_TRY(gx_yaml_bool(file, node, "'peer', unless it is a list of GPUs in brackets,", &all));
    }
    for (uint32_t other = 0; other < machine->devices.count; other++) {
        gx_machine_state_peer(builder, gpu, other, all || listed[other]);
    }
    return GX_OK;
}

gx_status gx_machine_read_devices(gx_machine_builder *builder, const gx_yaml_file *file,
                                  const gx_yaml *node)
{
    GX_TRY(gx_yaml_expect(file, node, "'devices'", GX_YAML_LIST));
    if (node->count == 0) {
        return gx_yaml_fail(file, node, "a machine needs at least one device");
    }
    for (uint32_t id = 0; id < node->count; id++) {
        GX_TRY(read_device(builder, file, &node->items[id]));
    }
    for (uint32_t id = 0; id < node->count; id++) {
        const gx_yaml *peers = gx_yaml_get(&node->items[id], "peer");
        if (peers) {
            GX_TRY(read_peers(builder, file, id, peers));
        }
    }
    return GX_OK;
}
