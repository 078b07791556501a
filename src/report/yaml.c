/* YAML output. */
#include "report/yaml.h"

#include "base/arena.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static bool needs_quotes(const char *text)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    static const char *const reserved[] = {"null", "true", "false", "yes", "no", "on", "off"};
    for (size_t i = 0; i < GX_COUNT_OF(reserved); i++) {
        if (strcasecmp(text, reserved[i]) == 0) {
            return true;
        }
    }
    for (const char *next = text; *next; next++) {
        if (!strchr(letters, *next) && (next == text || !strchr("0123456789./-", *next))) {
            return true;
        }
    }
    return !*text;
}

/* Control characters, line breaks of every kind, and what YAML forbids outright. */
static bool needs_escape(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0xA0) || code == 0x2028 || code == 0x2029 ||
           code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
}

void gx_yaml_write_text(FILE *stream, const char *text)
{
    if (!needs_quotes(text)) {
        fputs(text, stream);
        return;
    }
    fputc('"', stream);
    while (*text) {
        uint32_t code;
        size_t length = gx_utf8_decode(text, &code);
        if (length == 0 || needs_escape(code)) {
            fprintf(stream, "\\u%04" PRIX32, code);
        } else {
            fprintf(stream, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", (int)length, text);
        }
        text += length ? length : 1;
    }
    fputc('"', stream);
}
