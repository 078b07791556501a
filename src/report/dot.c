/* A placed graph for Graphviz: each node in its device's colour, and bold edges where a value
 * crosses between devices. Weights and constants are left out, as they are wherever they are read.
 */
#include "report/dot.h"

#include "base/text.h"
#include "base/units.h"
#include "ops/op.h"

#include <inttypes.h>

/* Backslashes start escapes, and ampersands start entities. */
void gx_dot_write_text(FILE *stream, const char *text)
{
    char safe[1024];
    gx_text_escape(safe, sizeof safe, text);
    for (const char *next = safe; *next; next++) {
        if (*next == '&') {
            fputs("&amp;", stream);
        } else {
            fprintf(stream, "%s%c", *next == '"' || *next == '\\' ? "\\" : "", *next);
        }
    }
}

static const char *device_colour(size_t device)
{
    static const char *const colours[] = {"#d5dae2", "#b5d1f7", "#fbd0a5", "#aee3cf", "#d9c4f2",
                                          "#f7bfd3", "#ece39b", "#a9e0ec", "#f3b8b0", "#c9e4a4"};
    return colours[device % GX_COUNT_OF(colours)];
}

static bool is_drawn(const gx_schedule *schedule, const gx_graph *graph, uint32_t node)
{
    return graph->nodes.items[node].role == GX_ROLE_INPUT ||
           gx_schedule_device_index(schedule, node) != GX_NO_INDEX;
}

static void write_node(const gx_schedule *schedule, const gx_node *node, uint32_t id, FILE *stream)
{
    size_t device = gx_schedule_device_index(schedule, id);
    fprintf(stream, "  n%" PRIu32 " [label=\"", id);
    gx_dot_write_text(stream, node->name);
    fprintf(stream, "\\n%s", node->op->name);
    if (device == GX_NO_INDEX) {
        fputs("\", style=\"rounded,dashed\"];\n", stream);
        return;
    }
    fputs(" on ", stream);
    gx_dot_write_text(stream, gx_schedule_device(schedule, id));
    fprintf(stream, "\", fillcolor=\"%s\"];\n", device_colour(device));
}

static void write_edges(const gx_schedule *schedule, const gx_graph *graph, const gx_value *value,
                        FILE *stream)
{
    size_t from = gx_schedule_device_index(schedule, value->producer);
    for (uint32_t i = 0; i < value->reader_count; i++) {
        uint32_t reader = value->readers[i];
        if (!is_drawn(schedule, graph, reader)) {
            continue;
        }
        fprintf(stream, "  n%" PRIu32 " -> n%" PRIu32, value->producer, reader);
        if (from != GX_NO_INDEX && from != gx_schedule_device_index(schedule, reader)) {
            fprintf(stream, " [label=\" %s\", penwidth=2, color=\"#c2371f\"]",
                    gx_show_bytes(value->bytes).text);
        }
        fputs(";\n", stream);
    }
}

void gx_schedule_write_dot(const gx_schedule *schedule, FILE *stream)
{
    const gx_graph *graph = gx_users_graph(schedule->plan->graph);
    fputs("digraph placement {\n  labelloc=t; labeljust=l; fontname=Helvetica;\n  label=\"",
          stream);
    gx_dot_write_text(stream, graph->name);
    fprintf(stream, "%s: %s a step, predicted\\l\";\n",
            gx_schedule_replicas(schedule) > 1 ? ", first replica" : "",
            gx_show_ns(schedule->step_ns).text);
    fputs("  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11];\n"
          "  edge [fontname=Helvetica, fontsize=9, color=\"#6b7380\"];\n",
          stream);
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        if (is_drawn(schedule, graph, id)) {
            write_node(schedule, &graph->nodes.items[id], id, stream);
        }
    }
    for (uint32_t id = 0; id < graph->values.count; id++) {
        if (is_drawn(schedule, graph, graph->values.items[id].producer)) {
            write_edges(schedule, graph, &graph->values.items[id], stream);
        }
    }
    fputs("}\n", stream);
}
