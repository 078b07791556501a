/* What `check` shows: each node's shape, FLOPs and bytes. */
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "ops/op.h"
#include "report/parts.h"
#include "report/text.h"

enum {
    MOST_ROWS = 500
};

typedef struct {
    double flops;
    int64_t weight_bytes;
    int64_t trained_bytes;
    int64_t input_bytes;
    int64_t output_bytes;
} graph_totals;

static int64_t output_bytes_of(const gx_graph *graph, const gx_node *node)
{
    int64_t bytes = 0;
    for (uint32_t port = 0; port < node->output_count; port++) {
        bytes = gx_sum(bytes, graph->values.items[node->first_output + port].bytes);
    }
    return bytes;
}

static graph_totals add_up(const gx_graph *graph)
{
    graph_totals totals = {0};
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        int64_t bytes = output_bytes_of(graph, node);
        totals.flops += node->work.flops;
        int64_t weight_bytes = node->role == GX_ROLE_WEIGHT ? bytes : node->work.held_bytes;
        totals.weight_bytes = gx_sum(totals.weight_bytes, weight_bytes);
        totals.trained_bytes =
            gx_sum(totals.trained_bytes, node->learning == GX_TRAINED ? weight_bytes : 0);
        totals.input_bytes = gx_sum(totals.input_bytes, node->role == GX_ROLE_INPUT ? bytes : 0);
    }
    for (uint32_t id = 0; id < graph->values.count; id++) {
        const gx_value *value = &graph->values.items[id];
        totals.output_bytes = gx_sum(totals.output_bytes, value->is_output ? value->bytes : 0);
    }
    return totals;
}

static void add_row(gx_table *table, const gx_graph *graph, const gx_node *node)
{
    const gx_value *first = &graph->values.items[node->first_output];
    gx_table_cell(table, "%s", node->name);
    gx_table_cell(table, "%s", node->op->name);
    gx_table_cell(table, "%s", first->type ? gx_dtype_name(first->type->dtype) : "");
    gx_table_cell(table, "%s", first->type ? gx_show_shape(first->type).text : "");
    gx_table_cell(table, "%s", gx_show_bytes(output_bytes_of(graph, node)).text);
    gx_table_cell(table, "%s", node->work.flops > 0 ? gx_show_flops(node->work.flops).text : "");
    gx_table_cell(table, "%s",
                  node->work.moved_bytes ? gx_show_bytes(node->work.moved_bytes).text : "");
    gx_table_cell(table, "%s", node->constraints.device.text ? node->constraints.device.text : "");
    gx_table_cell(table, "%s", first->is_output ? "output" : "");
}

/* A model's weights and constants would crowd out its ops, so they are the first to be left out. */
static gx_status write_table(const gx_graph *graph, FILE *stream)
{
    bool is_crowded = graph->nodes.count > MOST_ROWS;
    uint32_t shown = 0;
    uint32_t passed_over = 0;
    gx_table table = gx_table_begin("llllrrrll");
    gx_table_row(&table, (const char *[]){"Node", "Op", "Type", "Shape", "Size", "Work", "Traffic",
                                          "Device", ""});
    for (uint32_t id = 0; id < graph->nodes.count && shown < MOST_ROWS; id++) {
        const gx_node *node = &graph->nodes.items[id];
        if (is_crowded && node->role != GX_ROLE_COMPUTE && node->role != GX_ROLE_INPUT) {
            passed_over++;
        } else {
            add_row(&table, graph, node);
            shown++;
        }
    }
    GX_TRY(gx_table_finish(&table, stream));
    if (is_crowded) {
        gx_print_line(stream, "... and %u more,%s which --json lists.", graph->nodes.count - shown,
                      passed_over ? " with the weights and constants," : "");
    }
    return GX_OK;
}

static gx_status write_text(const gx_graph *graph, gx_arena *scratch, FILE *stream)
{
    const char *title;
    GX_KEEP(title, gx_report_graph_title(scratch, graph));
    graph_totals totals = add_up(graph);
    gx_print_line(stream, "%s is valid: %u op%s, %s a step", title, graph->compute_count,
                  gx_plural(graph->compute_count), gx_show_flops(totals.flops).text);
    gx_print_line(stream, "Weights take %s; each step takes in %s and gives out %s.",
                  gx_show_bytes(totals.weight_bytes).text, gx_show_bytes(totals.input_bytes).text,
                  gx_show_bytes(totals.output_bytes).text);
    if (graph->training) {
        gx_print_line(
            stream,
            "That is the forward pass. A step also trains %s of the weights by %s, to lower '%s'.",
            gx_show_bytes(totals.trained_bytes).text,
            gx_optimizer_names[graph->training->optimizer],
            graph->values.items[graph->training->loss].name);
    }
    fputc('\n', stream);
    GX_TRY(write_table(graph, stream));
    gx_print_sentences(stream, "Assumptions", &graph->assumptions);
    return GX_OK;
}

static json_t *node_json(const gx_graph *graph, const gx_node *node)
{
    json_t *inputs = json_array();
    for (uint32_t i = 0; i < node->input_count; i++) {
        inputs = gx_json_append(inputs, gx_json_text(graph->values.items[node->inputs[i]].name));
    }
    const gx_tensor_type *type = graph->values.items[node->first_output].type;
    return json_pack(
        "{so ss so so so sI sf sI so}", "name", gx_json_text(node->name), "op", node->op->name,
        "inputs", inputs, "shape", type ? gx_json_shape(type) : json_null(), "dtype",
        gx_json_text(type ? gx_dtype_name(type->dtype) : NULL), "output_bytes",
        (json_int_t)output_bytes_of(graph, node), "flops", node->work.flops, "bytes",
        (json_int_t)node->work.moved_bytes, "device", gx_json_text(node->constraints.device.text));
}

static gx_status write_json(const gx_graph *graph, FILE *stream)
{
    graph_totals totals = add_up(graph);
    json_t *params = json_object();
    for (uint32_t i = 0; i < graph->params.count; i++) {
        params = gx_json_set(params, graph->params.items[i].name,
                             gx_json_number(graph->params.items[i].value));
    }
    json_t *outputs = json_array();
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        outputs = gx_json_append(outputs, gx_json_text(graph->outputs.items[i].name));
    }
    gx_json_writer writer = gx_json_begin(stream);
    gx_json_member(&writer, "version", json_integer(1));
    gx_json_member(&writer, "name", gx_json_text(graph->name));
    gx_json_member(&writer, "params", params);
    gx_json_member(&writer, "flops", json_real(totals.flops));
    gx_json_member(&writer, "weight_bytes", json_integer(totals.weight_bytes));
    gx_json_member(&writer, "trained_bytes", json_integer(totals.trained_bytes));
    gx_json_member(
        &writer, "loss",
        gx_json_text(graph->training ? graph->values.items[graph->training->loss].name : NULL));
    gx_json_member(&writer, "input_bytes", json_integer(totals.input_bytes));
    gx_json_member(&writer, "output_bytes", json_integer(totals.output_bytes));
    gx_json_member(&writer, "outputs", outputs);
    gx_json_member(&writer, "weights_file", gx_json_text(graph->weights_path));
    gx_json_member(&writer, "assumptions", gx_json_texts(&graph->assumptions));
    gx_json_begin_list(&writer, "nodes");
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        gx_json_item(&writer, node_json(graph, &graph->nodes.items[id]));
    }
    gx_json_end_list(&writer);
    return gx_json_end(&writer);
}

gx_status gx_graph_write(const gx_graph *graph, gx_format format, FILE *stream, gx_error **error)
{
    if (format != GX_FORMAT_TEXT && format != GX_FORMAT_JSON) {
        return gx_report_refuse_format("a graph", "text or JSON", error);
    }
    gx_arena *scratch = gx_arena_new();
    gx_status status =
        format == GX_FORMAT_JSON ? write_json(graph, stream) : write_text(graph, scratch, stream);
    gx_arena_free(scratch);
    return gx_report_finish(stream, status, error);
}
