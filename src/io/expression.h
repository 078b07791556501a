/* Arithmetic over a graph's parameters: + - * / // % ** and brackets, as in Python. */
#ifndef GX_IO_EXPRESSION_H
#define GX_IO_EXPRESSION_H

#include "base/arena.h"

/* Gives the value of the name that is the first `length` bytes of `name`. */
typedef gx_status gx_name_lookup(void *context, const char *name, size_t length, double *value);

/* The result is finite. Errors, the lookup's included, need not have a location. */
gx_status gx_expression_evaluate(const char *text, gx_name_lookup *lookup, void *context,
                                 double *value, gx_error **error);

/* The length of the name that starts `text`: letters, digits and `_`, but no digit first. */
size_t gx_expression_name_length(const char *text);

#endif
