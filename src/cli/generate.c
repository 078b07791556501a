/* gpu-exec generate */
#include "cli/cli.h"

#include <string.h>

static const struct {
    const char *name;
    void (*print)(FILE *stream);
} forms[] = {{"man", print_manual}, {"bash", print_bash_completion}, {"zsh", print_zsh_completion}};

bool print_generated(const char *form, FILE *stream)
{
    for (size_t i = 0; form && i < COUNT_OF(forms); i++) {
        if (strcmp(forms[i].name, form) == 0) {
            forms[i].print(stream);
            return true;
        }
    }
    print_message("gpu-exec: generate needs one of: " GENERATED_FORMS);
    return false;
}

/* It has no use for the library, so main runs it. */
const command generate_command = {
    "generate",
    GENERATE,
    "Print the man page, or completion for a shell",
    "  source <(gpu-exec generate bash)\n"
    "  gpu-exec generate zsh > ~/.zfunc/_gpu-exec\n"
    "  gpu-exec generate man | man -l -\n",
    NULL,
};
