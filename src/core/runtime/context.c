#include <stdarg.h>
#include <stdio.h>

#include "runtime.h"

const char *eqv_version(void)
{
    return EQV_VERSION_TEXT;
}

eqv_status eqv_fail(eqv_context *context, eqv_status status, const char *format, ...)
{
    if (context) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(context->error, sizeof context->error, format, arguments);
        va_end(arguments);
    }
    return status;
}
