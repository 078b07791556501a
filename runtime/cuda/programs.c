/* Writing the program that makes a kernel of one of the templates in kernels/. */
#include "runtime/cuda/programs.h"

#define FUNCTION_ROW(name, file, arguments) {"gx_" #name, #name, #file, #arguments},

static const struct {
    const char *kernel;
    const char *template_name;
    const char *file;
    const char *arguments;
} functions[] = {GX_KERNELS(FUNCTION_ROW)};

const char *gx_cuda_type_name(gx_dtype dtype)
{
    return dtype == GX_BOOL ? "flag" : gx_dtype_name(dtype);
}

const char *gx_cuda_word_name(int64_t bytes)
{
    static const char *const names[GX_WIDEST_WORD_BYTES + 1] = {
        [1] = "word1", [2] = "word2", [4] = "word4", [8] = "word8", [16] = "word16"};
    return names[bytes];
}

int gx_cuda_width_for(int64_t element_bytes, int64_t count)
{
    int widest = (int)(GX_WIDEST_WORD_BYTES / element_bytes);
    if (count % widest == 0) {
        return widest;
    }
    return count % (widest / 2) == 0 ? widest / 2 : 1;
}

const char *gx_cuda_width_name(int width)
{
    static const char *const names[GX_WIDEST_WORD_BYTES + 1] = {
        [1] = "1", [2] = "2", [4] = "4", [8] = "8", [16] = "16"};
    return names[width];
}

gx_status gx_cuda_write_program(gx_arena *arena, gx_cuda_function function,
                                const gx_cuda_variant variant, gx_cuda_program *program)
{
    const char *list = variant[0];
    for (size_t i = 1; i < sizeof(gx_cuda_variant) / sizeof *variant && variant[i]; i++) {
        GX_KEEP(list, gx_arena_format(arena, "%s, %s", list, variant[i]));
    }
    program->kernel = functions[function].kernel;
    GX_KEEP(program->text,
            gx_arena_format(arena,
                            "#define GX_INPUTS_TAKEN 3\n"
                            "#include \"%s.cuh\"\n"
                            "KERNEL %s(const gx_buffers buffers, const %s arguments) {\n"
                            "%s<%s>(buffers, arguments);\n"
                            "}\n",
                            functions[function].file, program->kernel,
                            functions[function].arguments, functions[function].template_name,
                            list));
    return GX_OK;
}
