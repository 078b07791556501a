/* Every command and every flag, once. Parsing and help both read these tables. */
#include "cli/cli.h"

const command *const commands[] = {&run_command,   &place_command, &compare_command,
                                   &check_command, &topo_command,  &calibrate_command,
                                   &import_command};
const size_t command_count = COUNT_OF(commands);

enum {
    PLANNING = PLACE | RUN | COMPARE,
    RUNNING = RUN | COMPARE,
    WITH_MACHINE = PLANNING | TOPO | CALIBRATE,
    WITH_GRAPH = PLANNING | CHECK | CALIBRATE,
    ALL = WITH_MACHINE | WITH_GRAPH | IMPORT
};

#define FIELD(name) offsetof(arguments, name)

const flag flags[] = {
    {"--machine", "MACHINE", FIELD(machine), TEXT, WITH_MACHINE,
     "a file, a preset or GPUs as in 4xRTX3090, in place of this machine"},
    {"--gpu-model", "NAME", FIELD(gpu_model), TEXT, PLANNING | TOPO,
     "the model, where --machine gives none; or one each, as in 2xT4+A10"},
    {"--devices", "gpu0,gpu2", FIELD(devices), NAMES, PLANNING, "compute only on these"},
    {"--cpu-devices", "N", FIELD(cpu_devices), COUNT, WITH_MACHINE,
     "split the cores into N devices, and leave GPUs out"},
    {"--backend", "auto|cpu|cuda", FIELD(backend), CHOICE, WITH_MACHINE,
     "cpu: CPU devices stand in for GPUs; cuda: GPUs or an error"},
    {"--refresh", NULL, FIELD(refresh), SWITCH, TOPO, "probe the CPU's speed again"},
    {"--set", "NAME=VALUE", FIELD(params), BINDINGS, WITH_GRAPH | IMPORT,
     "set a graph's param or a model's open dimension; repeatable"},
    {"--policy", "POLICY", FIELD(policy), TEXT, PLACE | RUN,
     "how to place what is not placed by hand"},
    {"--placement", "FILE", FIELD(placement), TEXT, WITH_GRAPH,
     "a hand placement, as if written in device: keys"},
    {"--reassign", NULL, FIELD(reassign), SWITCH, PLANNING, "set the hand placement aside"},
    {"--objective", "latency|throughput", FIELD(objective), NAMED_CHOICE, PLANNING,
     "one step's time, or the time per step with steps overlapping"},
    {"--in-flight", "N", FIELD(in_flight), COUNT, PLANNING,
     "for throughput: the most steps at once, which limits latency"},
    {"--effort", "normal|quick|thorough", FIELD(effort), CHOICE, PLANNING,
     "quick searches a tenth as much, and thorough ten times"},
    {"--threads", "N", FIELD(threads), COUNT, PLANNING,
     "the most that the search uses; the plan is the same"},
    {"--explain", "NODE", FIELD(explain), TEXTS, PLACE,
     "say why a node is there, and what moving it costs; repeatable"},
    {"--tf32", NULL, FIELD(tf32), SWITCH, PLANNING | CALIBRATE,
     "let GPUs round f32 products to TF32"},
    {"--no-fuse", NULL, FIELD(no_fuse), SWITCH, PLANNING | CALIBRATE,
     "run every node as it is written, in a step of its own"},
    {"--input", "NAME=FILE.npy", FIELD(inputs), BINDINGS, WITH_GRAPH | IMPORT,
     "data for an input or a weight; repeatable"},
    {"--weights", "FILE", FIELD(weights), TEXT, RUNNING, "take the weights from safetensors"},
    {"--save", "FILE", FIELD(save), TEXT, RUN, "write the weights as safetensors"},
    {"--seed", "N", FIELD(seed), SEED, PLANNING, "for the search, and for random data (default 0)"},
    {"--measure", NULL, FIELD(measure), SWITCH, COMPARE, "also run each placement"},
    {"--warmup", "N", FIELD(warmup), COUNT, RUNNING,
     "untimed steps, the first run included (default 2)"},
    {"--steps", "N", FIELD(steps), COUNT, RUNNING, "timed steps (default 5)"},
    {"--verify", NULL, FIELD(verify), SWITCH, RUNNING,
     "compare the outputs with a one-device reference run"},
    {"--check-finite", NULL, FIELD(check_finite), SWITCH, RUN,
     "name the first node to produce a NaN or an infinity; slow"},
    {"--output-dir", "DIR", FIELD(output_dir), TEXT, RUN,
     "write the last step's outputs as .npy files"},
    {"-o", "FILE", FIELD(output), TEXT, PLACE | CALIBRATE | IMPORT, "write the placement"},
    {"--trace", "FILE", FIELD(trace), TEXT, PLANNING, "write a timeline for ui.perfetto.dev"},
    {"--yaml", NULL, FIELD(yaml), SWITCH, TOPO, "print a machine file"},
    {"--dot", NULL, FIELD(dot), SWITCH, TOPO, "print a graph for Graphviz"},
    {"--list", NULL, FIELD(list), SWITCH, TOPO, "name the presets and the GPU models"},
    {"--json", NULL, FIELD(json), SWITCH, ALL, "print one JSON object"},
    {"--help", NULL, FIELD(help), SWITCH, ALL, "show this help"},
    {"--version", NULL, FIELD(version), SWITCH, ALL, "show the version"},
};
const size_t flag_count = COUNT_OF(flags);
