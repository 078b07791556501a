/* The man page, from the tables that --help reads. */
#include "cli/cli.h"

#include <gpu-exec/version.h>

/* The leading \& keeps a dot or a quote from starting a request. */
static void print_roff(const char *before, const char *text, FILE *stream)
{
    fprintf(stream, "%s\\&", before);
    for (; *text; text++) {
        switch (*text) {
        case '-':
            fputs("\\-", stream);
            break;
        case '\\':
            fputs("\\e", stream);
            break;
        case '\'':
            fputs("\\(aq", stream);
            break;
        default:
            fputc(*text, stream);
        }
    }
}

static void print_flag(const flag *entry, const command *about, FILE *stream)
{
    print_roff(".TP\n\\fB", entry->name, stream);
    if (entry->value) {
        print_roff("\\fR \\fI", entry->value, stream);
    }
    print_roff("\\fR\n", flag_help(entry, about), stream);
    fputc('\n', stream);
}

static void print_command(const command *about, FILE *stream)
{
    print_roff(".SS gpu\\-exec ", about->name, stream);
    print_roff(" ", command_operands(about), stream);
    print_roff("[FLAGS]\n", about->summary, stream);
    fputs(".\n", stream);
    for (size_t i = 0; i < flag_count; i++) {
        if (flags[i].commands & about->bit) {
            print_flag(&flags[i], about, stream);
        }
    }
    print_roff(".PP\n.EX\n", about->examples, stream);
    fputs(".EE\n", stream);
}

void print_manual(FILE *stream)
{
    fprintf(stream, ".TH GPU\\-EXEC 1 \"\" \"gpu\\-exec %s\"\n.nh\n.ad l\n", gx_version());
    fputs(".SH NAME\ngpu\\-exec \\- decide where a graph should run, and run it there\n"
          ".SH SYNOPSIS\n\\fBgpu\\-exec\\fR \\fICOMMAND\\fR [\\fIGRAPH\\fR] [\\fIFLAGS\\fR]\n.br\n"
          "\\fBgpu\\-exec\\fR \\fIGRAPH\\fR [\\fIFLAGS\\fR]\n"
          ".SH DESCRIPTION\n"
          "A \\fIGRAPH\\fR is a YAML file or an ONNX model; with no command, it is run.\n"
          "Results go to standard output, and notes and errors to standard error.\n"
          ".SH COMMANDS\n",
          stream);
    for (size_t i = 0; i < command_count; i++) {
        print_command(commands[i], stream);
    }
    fputs(".SH POLICIES\n", stream);
    for (size_t i = 0; gx_policy_name(i); i++) {
        print_roff(".TP\n\\fB", gx_policy_name(i), stream);
        print_roff("\\fR\n", gx_policy_summary(i), stream);
        fputc('\n', stream);
    }
    fputs(".SH EXIT STATUS\n" EXIT_STATUSES "\n"
          ".SH ENVIRONMENT\n"
          ".TP\n\\fBCUDA_VISIBLE_DEVICES\\fR\nThe GPUs of this machine that can be used.\n"
          ".TP\n\\fBXDG_CACHE_HOME\\fR\nWhere the folder gpu\\-exec is, in place of ~/.cache.\n"
          "It holds compiled kernels and what was probed, and is safe to delete.\n",
          stream);
}
