/* Completion for bash and zsh, from the tables that --help reads. */
#include "cli/cli.h"

#include <string.h>

static bool takes_path(const flag *entry)
{
    return strcmp(entry->value, "FILE") == 0 || strcmp(entry->value, "DIR") == 0 ||
           strcmp(entry->value, "MACHINE") == 0;
}

/* The words that a flag's value can be, each after a space. */
static void print_choices(const flag *entry, FILE *stream)
{
    const char *(*name_at)(size_t) = strcmp(entry->value, "POLICY") == 0    ? gx_policy_name
                                     : strcmp(entry->value, "MACHINE") == 0 ? gx_preset_name
                                                                            : NULL;
    for (size_t i = 0; name_at && name_at(i); i++) {
        fprintf(stream, " %s", name_at(i));
    }
    fputs(strcmp(entry->value, "LOSS") == 0 ? " cross-entropy mse" : "", stream);
    for (const char *rest = strchr(entry->value, '|') ? entry->value : ""; *rest;) {
        size_t length = strcspn(rest, "|");
        fprintf(stream, " %.*s", (int)length, rest);
        rest += length + (rest[length] == '|');
    }
}

static void print_bash_values(FILE *stream)
{
    fputs("    case $previous in\n", stream);
    for (const flag *entry = flags; entry < flags + flag_count; entry++) {
        if (entry->value) {
            fprintf(stream, "    %s) words='", entry->name);
            print_choices(entry, stream);
            fprintf(stream, "' paths=%s ;;\n", takes_path(entry) ? "yes" : "");
        }
    }
    fputs("    *)\n"
          "        if [[ $current == -* ]]; then\n"
          "            words=$flags paths=\n"
          "        elif ((COMP_CWORD == 1)); then\n"
          "            words='",
          stream);
    for (size_t i = 0; i < command_count; i++) {
        fprintf(stream, " %s", commands[i]->name);
    }
    fputs("'\n        fi\n        ;;\n    esac\n", stream);
}

/* Bash splits --flag=value into three words, and NAME=FILE too, whose last is then taken as
 * --weights' is. The case for run comes last, since a graph alone is run. */
void print_bash_completion(FILE *stream)
{
    fputs("_gpu_exec() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local flags words='' paths=yes\n"
          "    if [[ $current == = ]]; then\n"
          "        current=\n"
          "    elif [[ $previous == = ]]; then\n"
          "        previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "        [[ $previous == -* ]] || previous=--weights\n"
          "    fi\n"
          "    case ${COMP_WORDS[1]} in\n",
          stream);
    for (size_t i = command_count; i-- > 0;) {
        fprintf(stream, "    %s) ", commands[i] == &run_command ? "*" : commands[i]->name);
        fputs(commands[i] == &generate_command ? "words='" GENERATED_FORMS "' paths='' flags='"
                                               : "flags='",
              stream);
        for (const flag *entry = flags; entry < flags + flag_count; entry++) {
            if (entry->commands & commands[i]->bit) {
                fprintf(stream, " %s", entry->name);
            }
        }
        fputs("' ;;\n", stream);
    }
    fputs("    esac\n", stream);
    print_bash_values(stream);
    fputs("    mapfile -t COMPREPLY < <(\n"
          "        compgen -W \"$words\" -- \"$current\"\n"
          "        [[ -z $paths ]] || compgen -f -- \"$current\"\n"
          "    )\n"
          "}\n"
          "complete -o filenames -F _gpu_exec gpu-exec\n",
          stream);
}

/* For a part of a specification that is in single quotes. */
static void print_for_zsh(const char *text, FILE *stream)
{
    for (; *text; text++) {
        if (*text == '\'') {
            fputs("'\\''", stream);
        } else {
            fprintf(stream, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
        }
    }
}

static void print_zsh_flag(const flag *entry, const command *about, FILE *stream)
{
    bool repeats = entry->kind == BINDINGS || entry->kind == TEXTS;
    fprintf(stream, " \\\n            '%s%s%s[", repeats ? "*" : "", entry->name,
            entry->value && entry->name[1] == '-' ? "=" : "");
    print_for_zsh(flag_help(entry, about), stream);
    fputc(']', stream);
    if (entry->value) {
        fputc(':', stream);
        print_for_zsh(entry->value, stream);
        fputs(":{compadd --", stream);
        print_choices(entry, stream);
        fputs(takes_path(entry) ? "; _files}" : "}", stream);
    }
    fputc('\'', stream);
}

/* The function has the name of the file, so that it takes the place of the one that zsh loads. */
void print_zsh_completion(FILE *stream)
{
    fputs("#compdef gpu-exec\n\n_gpu-exec() {\n    local -a names=(\n", stream);
    for (size_t i = 0; i < command_count; i++) {
        fprintf(stream, "        '%s:", commands[i]->name);
        print_for_zsh(commands[i]->summary, stream);
        fputs("'\n", stream);
    }
    fputs("    )\n"
          "    if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n"
          "        _describe command names\n"
          "        _files\n"
          "        ((compstate[nmatches]))\n"
          "        return\n"
          "    fi\n"
          "    case $words[2] in\n",
          stream);
    for (size_t i = command_count; i-- > 0;) {
        fprintf(stream, "    %s)\n        _arguments '*:%s'",
                commands[i] == &run_command ? "*" : commands[i]->name,
                commands[i] == &generate_command ? "form:(" GENERATED_FORMS ")" : "graph:_files");
        for (const flag *entry = flags; entry < flags + flag_count; entry++) {
            if (entry->commands & commands[i]->bit) {
                print_zsh_flag(entry, commands[i], stream);
            }
        }
        fputs("\n        ;;\n", stream);
    }
    fputs("    esac\n}\n\n"
          "if [[ $zsh_eval_context[-1] == loadautofunc ]]; then\n"
          "    _gpu-exec \"$@\"\n"
          "else\n"
          "    compdef _gpu-exec gpu-exec\n"
          "fi\n",
          stream);
}
