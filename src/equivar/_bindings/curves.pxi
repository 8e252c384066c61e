def fit_curves(points, bint ellipses, sigma, scatter, loss, curves, workers):
    cdef eqv_context context
    cdef eqv_image source
    cdef capi.eqv_curve_options options = capi.CURVE_DEFAULTS
    cdef capi.eqv_curve* fits = <capi.eqv_curve*>address_of(curves)
    open_context(workers, &context)
    input_view((points, None), &source)
    options.sigma = positive_or_none("sigma", sigma)
    options.scatter = <capi.eqv_scatter>choice(
        "scatter", scatter, ("radial", "isotropic", "edge_string"))
    options.long_tailed = choice("loss", loss, ("normal", "long_tailed"))
    with nogil:
        if ellipses:
            status = capi.eqv_fit_ellipse(&context, &source, &options, fits)
        else:
            status = capi.eqv_fit_circle(&context, &source, &options, fits)
    check(status, &context)
