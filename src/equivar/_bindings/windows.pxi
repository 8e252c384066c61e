cdef tuple TEMPLATES = ("mean", "first")


def window_sum(image, window, out, workers):
    cdef eqv_context context
    cdef eqv_image source, sums
    cdef capi.eqv_window_options options = capi.WINDOW_DEFAULTS
    open_context(workers, &context)
    input_view(image, &source)
    output_view(out, &sums)
    options.window = whole_number("window", window)
    with nogil:
        status = capi.eqv_window_sum(&context, &source, &options, &sums)
    check(status, &context)


def p_value(statistic, dof, denominator_dof, bint logarithm, out, workers):
    cdef eqv_context context
    cdef eqv_image statistics, dofs, tails
    cdef capi.eqv_tail_options options = capi.TAIL_DEFAULTS
    open_context(workers, &context)
    input_view((statistic, None), &statistics)
    input_view((dof, None), &dofs)
    output_view(out, &tails)
    if dof.ndim == 0:
        dofs.height, dofs.width = tails.height, tails.width
        dofs.row_stride = dofs.pixel_stride = 0
    options.denominator_dof, options.logarithm = denominator_dof, logarithm
    with nogil:
        status = capi.eqv_p_value(&context, &statistics, &dofs, &options, &tails)
    check(status, &context)


def patch_test(
    a, b, sigma, light_sigma, offset_sigma, shift_sigma, window, template, statistic, measured,
    workers
):
    """A window of `...` compares lists of patches."""
    cdef eqv_context context
    cdef eqv_image first, second, statistics, counts
    cdef const eqv_image* wanted_counts = output_view(measured, &counts)
    cdef capi.eqv_patch_options options = capi.PATCH_DEFAULTS
    open_context(workers, &context)
    input_view(a, &first)
    input_view(b, &second)
    output_view(statistic, &statistics)
    options.sigma = number("sigma", sigma)
    options.light_sigma = number("light_sigma", light_sigma)
    options.offset_sigma = number("offset_sigma", offset_sigma)
    options.shift_sigma = number("shift_sigma", shift_sigma)
    options.template_kind = <capi.eqv_template>choice("template", template, TEMPLATES)
    if window is ...:
        test = capi.eqv_compare_patches
    else:
        test = capi.eqv_patch_test
        options.window = whole_number("window", window)
    with nogil:
        status = test(&context, &first, &second, &options, &statistics, wanted_counts)
    check(status, &context)


def estimate_patch_noise(a, b, method, template, workers):
    cdef eqv_context context
    cdef eqv_image first, second
    cdef capi.eqv_patch_noise_options options = capi.PATCH_NOISE_DEFAULTS
    cdef capi.eqv_patch_noise noise
    open_context(workers, &context)
    input_view(a, &first)
    input_view(b, &second)
    options.method = <capi.eqv_estimator>choice("method", method, ("likelihood", "moments"))
    options.template_kind = <capi.eqv_template>choice("template", template, TEMPLATES)
    with nogil:
        status = capi.eqv_estimate_patch_noise(&context, &first, &second, &options, &noise)
    check(status, &context)
    return noise
