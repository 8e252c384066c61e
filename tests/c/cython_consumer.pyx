from equivar.capi cimport (
    DEFAULT_CONTEXT, EQV_FLOAT32, WINDOW_DEFAULTS, eqv_context, eqv_image, eqv_packed, eqv_status,
    eqv_window_options, eqv_window_sum,
)


def window_sum(const float[:, ::1] image, int window, float[:, ::1] sums):
    cdef eqv_context context = DEFAULT_CONTEXT
    cdef eqv_window_options options = WINDOW_DEFAULTS
    cdef eqv_image source = eqv_packed(&image[0, 0], EQV_FLOAT32, image.shape[0], image.shape[1], 1)
    cdef eqv_image out = eqv_packed(&sums[0, 0], EQV_FLOAT32, sums.shape[0], sums.shape[1], 1)
    cdef eqv_status status
    options.window = window
    with nogil:
        status = eqv_window_sum(&context, &source, &options, &out)
    if status:
        raise ValueError(context.error.decode())
