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

int eqv_is_context(const eqv_context *context)
{
    return context->size == sizeof *context || context->size == offsetof(eqv_context, poll);
}

eqv_status eqv_cancelled(eqv_context *context)
{
    if (!context)
        return EQV_OK;
    if (!context->cancel && context->size == sizeof *context && context->poll)
        context->poll(context);
    return context->cancel ? eqv_fail(context, EQV_CANCELLED, "cancelled") : EQV_OK;
}
