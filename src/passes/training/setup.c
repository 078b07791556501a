/* What a graph's loader delivers, and what the graph trains. */
#include "passes/training/setup.h"

#include "ops/sources.h"

#include <fnmatch.h>
#include <string.h>

/* A rate from the options is there already. */
static void find_loader_rate(gx_graph *graph)
{
    double least = 0;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const gx_node *node = &graph->nodes.items[id];
        const gx_source_params *params = node->params;
        if (node->role == GX_ROLE_INPUT && params->samples_per_s > 0 &&
            (least == 0 || params->samples_per_s < least)) {
            least = params->samples_per_s;
        }
    }
    graph->loader_samples_per_s =
        graph->loader_samples_per_s > 0 ? graph->loader_samples_per_s : least;
}

/* As in PyTorch, `sgd` with a momentum is the momentum optimizer. */
static void settle_defaults(gx_training *training)
{
    if (training->optimizer == GX_OPTIMIZER_SGD && training->momentum > 0) {
        training->optimizer = GX_OPTIMIZER_MOMENTUM;
    }
    if (training->momentum < 0) {
        training->momentum = 0.9;
    }
    if (training->learning_rate < 0) {
        training->learning_rate = training->optimizer >= GX_OPTIMIZER_ADAM ? 0.001 : 0.01;
    }
    if (training->weight_decay < 0) {
        training->weight_decay = training->optimizer == GX_OPTIMIZER_ADAMW ? 0.01 : 0;
    }
}

static uint32_t find_value(const gx_graph *graph, const char *name)
{
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        if (strcmp(graph->outputs.items[i].name, name) == 0) {
            return graph->outputs.items[i].value;
        }
    }
    for (uint32_t value = 0; value < graph->values.count; value++) {
        if (strcmp(graph->values.items[value].name, name) == 0) {
            return value;
        }
    }
    uint32_t node = gx_names_get(&graph->node_ids, name);
    return node == GX_NONE ? GX_NONE : graph->nodes.items[node].first_output;
}

static gx_status find_loss(gx_graph *graph, gx_training *training, gx_error **error)
{
    static const char stock[] = "cross-entropy or mse, which are taken of the first output";
    gx_mention name = training->loss_name;
    if (!name.text) {
        return gx_fail_at(error, training->at, "training needs a loss: a node, or %s", stock);
    }
    training->loss = find_value(graph, name.text);
    training->targets = training->label_scale = GX_NONE;
    GX_TRY(training->loss == GX_NONE ? gx_add_stock_loss(graph, training, error) : GX_OK);
    if (training->loss == GX_NONE) {
        uint32_t none;
        (void)gx_graph_require_node(graph, name.text, name.at, &none, error);
        gx_error_prepend(error, "the loss is a node, or %s; ", stock);
        return GX_INVALID;
    }
    gx_value *loss = &graph->values.items[training->loss];
    if (!gx_is_differentiable(loss) || (loss->type && gx_tensor_elements(loss->type) != 1)) {
        return gx_fail_at(
            error, name.at,
            "the loss must be one float, but '%s' is %s %s; take its reduce_mean, or use %s",
            name.text, gx_dtype_name(loss->type->dtype), gx_show_shape(loss->type).text, stock);
    }
    if (!loss->is_output) {
        loss->is_output = true;
        GX_PUSH(graph->arena, graph->outputs, (gx_output){loss->name, training->loss});
    }
    return GX_OK;
}

static bool is_untrained(const gx_node *reader, uint32_t operand)
{
    return operand < GX_MOST_NAMED_OPERANDS && reader->op->untrained >> operand & 1;
}

/* Goes back from the loss. A statistic is never trained, even where it is not tracked. */
static gx_status mark_learning(const gx_draft *draft)
{
    gx_graph *graph = draft->graph;
    bool *matters;
    bool *is_tracked;
    GX_ALLOC(draft->scratch, matters, graph->nodes.count);
    GX_ALLOC(draft->scratch, is_tracked, graph->nodes.count);
    matters[graph->values.items[draft->training->loss].producer] = true;
    for (uint32_t id = graph->nodes.count; id-- > 0;) {
        gx_node *node = &graph->nodes.items[id];
        for (uint32_t i = 0; i < node->input_count; i++) {
            const gx_value *operand = &graph->values.items[node->inputs[i]];
            is_tracked[operand->producer] |= is_untrained(node, i) && node->in_training_mode;
            matters[operand->producer] |=
                matters[id] && gx_is_differentiable(operand) && !is_untrained(node, i);
        }
        const gx_tensor_type *type = graph->values.items[node->first_output].type;
        bool is_weight = node->op == &gx_op_weight && gx_tensor_elements(type) > 0 &&
                         (type->rank > 0 || !draft->scalars_are_fixed);
        if (is_weight || node->work.held_bytes) {
            bool learns =
                matters[id] && gx_names_get(&draft->untrained_weights, node->name) == GX_NONE;
            node->learning = is_weight && is_tracked[id] ? GX_TRACKED
                             : learns                    ? GX_TRAINED
                                                         : GX_FIXED;
        }
    }
    return GX_OK;
}

/* A layer's name, or a block's, stands for the weights within it. */
static bool is_named_by(const char *name, const char *pattern)
{
    size_t length = strlen(pattern);
    bool is_within = strncmp(name, pattern, length) == 0 && (name[length] == '.' || !name[length]);
    return is_within || fnmatch(pattern, name, 0) == 0;
}

static gx_status freeze(gx_graph *graph, gx_mention pattern, gx_error **error)
{
    bool found = false;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        gx_node *node = &graph->nodes.items[id];
        if ((node->role == GX_ROLE_WEIGHT || node->work.held_bytes) &&
            is_named_by(node->name, pattern.text)) {
            node->learning = GX_FIXED;
            found = true;
        }
    }
    return found ? GX_OK
                 : gx_fail_at(error, pattern.at, "'frozen' names '%s', which matches no weight",
                              pattern.text);
}

static gx_status require_something_trained(const gx_graph *graph, gx_error **error)
{
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        if (graph->nodes.items[id].learning == GX_TRAINED) {
            return GX_OK;
        }
    }
    return gx_fail_at(error, graph->training->loss_name.at,
                      "there is nothing to train: the loss '%s' depends on no float weight%s",
                      graph->training->loss_name.text,
                      graph->training->frozen_count ? " that is not frozen" : "");
}

gx_status gx_set_up_training(gx_draft *draft, gx_error **error)
{
    gx_training *training = draft->training;
    find_loader_rate(draft->graph);
    if (!training) {
        return GX_OK;
    }
    settle_defaults(training);
    GX_TRY(find_loss(draft->graph, training, error));
    GX_TRY(mark_learning(draft));
    for (uint32_t i = 0; i < training->frozen_count; i++) {
        GX_TRY(freeze(draft->graph, training->frozen[i], error));
    }
    if (draft->scalars_are_fixed) {
        GX_TRY(gx_strings_add(
            draft->graph->arena, &draft->graph->assumptions,
            "A model's float initializers are all trained, but for scalars, running statistics and "
            "any that it marks as buffers or constants; --train frozen=NAME holds one still."));
    }
    return require_something_trained(draft->graph, error);
}
