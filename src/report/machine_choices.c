/* The presets and the catalogue's models, as `topo --list` shows them. */
#include "machine/presets.h"
#include "report/parts.h"
#include "report/text.h"

#include <inttypes.h>

static gx_status write_presets(FILE *stream)
{
    gx_table table = gx_table_begin("lll");
    gx_table_row(&table, (const char *const[]){"preset", "GPUs", "what"});
    for (size_t i = 0; gx_preset_at(i); i++) {
        const gx_preset *preset = gx_preset_at(i);
        gx_table_cell(&table, "%s", preset->name);
        gx_table_cell(&table, "%" PRIu32 "x%s%s", preset->gpu_count,
                      gx_card_find(preset->gpu_model)->short_name,
                      preset->takes_any_gpu ? " *" : "");
        gx_table_cell(&table, "%s", preset->summary);
    }
    GX_TRY(gx_table_finish(&table, stream));
    gx_print_line(stream, "* --gpu-model puts other cards in its slots");
    return GX_OK;
}

static gx_status write_models(FILE *stream)
{
    gx_table table = gx_table_begin("lllrrr");
    gx_table_row(&table, (const char *const[]){"model", "as its driver names it", "family", "GiB",
                                               "peak f32 TFLOP/s", "peak GB/s"});
    for (size_t i = 0; gx_card_at(i); i++) {
        const gx_card *card = gx_card_at(i);
        gx_table_cell(&table, "%s", card->short_name);
        gx_table_cell(&table, "%s", card->name);
        gx_table_cell(&table, "%s", card->architecture);
        gx_table_cell(&table, "%.0f", card->memory_gib);
        gx_table_cell(&table, "%.1f", card->tflops);
        gx_table_cell(&table, "%.0f", card->memory_gb_per_s);
    }
    return gx_table_finish(&table, stream);
}

static gx_status write_text(FILE *stream)
{
    gx_print_line(stream,
                  "--machine takes a preset, or models with counts: 4xRTX3090, RTX4090+RTX3060.");
    fputc('\n', stream);
    GX_TRY(write_presets(stream));
    fputc('\n', stream);
    return write_models(stream);
}

static json_t *preset_json(const gx_preset *preset)
{
    json_t *object = gx_json_set(json_object(), "name", json_string(preset->name));
    object = gx_json_set(object, "gpus", json_integer(preset->gpu_count));
    object = gx_json_set(object, "model", json_string(gx_card_find(preset->gpu_model)->name));
    object = gx_json_set(object, "takes_any_model", json_boolean(preset->takes_any_gpu));
    return gx_json_set(object, "summary", json_string(preset->summary));
}

static json_t *model_json(const gx_card *card)
{
    json_t *object = gx_json_set(json_object(), "name", json_string(card->name));
    object = gx_json_set(object, "short_name", json_string(card->short_name));
    object = gx_json_set(object, "family", json_string(card->architecture));
    object = gx_json_set(object, "memory_bytes", gx_json_number(card->memory_gib * 0x1p30));
    object = gx_json_set(object, "peak_flops_per_s", gx_json_number(card->tflops * 1e12));
    return gx_json_set(object, "peak_memory_bytes_per_s",
                       gx_json_number(card->memory_gb_per_s * 1e9));
}

static gx_status write_json(FILE *stream)
{
    gx_json_writer writer = gx_json_begin(stream);
    gx_json_member(&writer, "version", json_integer(1));
    gx_json_begin_list(&writer, "presets");
    for (size_t i = 0; gx_preset_at(i); i++) {
        gx_json_item(&writer, preset_json(gx_preset_at(i)));
    }
    gx_json_end_list(&writer);
    gx_json_begin_list(&writer, "models");
    for (size_t i = 0; gx_card_at(i); i++) {
        gx_json_item(&writer, model_json(gx_card_at(i)));
    }
    gx_json_end_list(&writer);
    gx_json_member(&writer, "assumptions", json_array());
    return gx_json_end(&writer);
}

gx_status gx_machine_write_choices(gx_format format, FILE *stream, gx_error **error)
{
    if (format != GX_FORMAT_TEXT && format != GX_FORMAT_JSON) {
        return gx_report_refuse_format("the list of machines", "text or JSON", error);
    }
    return gx_report_finish(
        stream, format == GX_FORMAT_JSON ? write_json(stream) : write_text(stream), error);
}
