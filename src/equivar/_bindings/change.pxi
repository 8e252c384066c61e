cdef class Calibrated:
    """Owns an eqv_calibration."""
    cdef capi.eqv_calibration* calibration

    def __dealloc__(self):
        capi.eqv_calibration_free(self.calibration)

    @staticmethod
    def load(bytes stored):
        cdef eqv_context context = capi.DEFAULT_CONTEXT
        cdef Calibrated self = Calibrated()
        check(capi.eqv_calibration_load(&context, <char*>stored, len(stored), &self.calibration),
              &context)
        return self

    def save(self):
        cdef size_t size = capi.eqv_calibration_save(self.calibration, NULL, 0)
        cdef bytes stored = PyBytes_FromStringAndSize(NULL, size)
        capi.eqv_calibration_save(self.calibration, <char*>stored, size)
        return stored

    def stretch(self, height, width):
        cdef eqv_context context = capi.DEFAULT_CONTEXT
        check(capi.eqv_calibration_stretch(&context, self.calibration, height, width), &context)

    def describe(self):
        return capi.eqv_calibration_describe(self.calibration)


cdef int change_view(tuple maps, capi.eqv_change* change) except -1:
    read_view(maps[0], PyBUF_RECORDS_RO, &change.statistic)
    read_view(maps[1], PyBUF_RECORDS_RO, &change.changed)
    read_view(maps[2], PyBUF_RECORDS_RO, &change.evidence)
    return 0


def detect_change(
    a, b, rate, bint per_frame, window, Noise noise, Calibrated known, corner, maps, workers
):
    cdef eqv_context context
    cdef eqv_image first, second
    cdef capi.eqv_change change
    cdef capi.eqv_change_options options = capi.CHANGE_DEFAULTS
    cdef Calibrated fitted = Calibrated()
    open_context(workers, &context)
    input_view(a, &first)
    input_view(b, &second)
    change_view(maps, &change)
    options.false_alarm_rate, options.per_frame = number("false_alarm_rate", rate), per_frame
    options.window, options.noise = whole_number("window", window), noise_models(noise)
    if known is not None:
        options.calibration = known.calibration
    if corner is not None:
        x, y = corner
        options.is_tile = True
        options.tile_x, options.tile_y = whole_number("origin", x), whole_number("origin", y)
    with nogil:
        status = capi.eqv_detect_change(&context, &first, &second, &options, &change,
                                        &fitted.calibration)
    check(status, &context)
    return fitted, (change.window, change.light_is_unsettled)


def foreground(maps, settings, out):
    cdef eqv_context context
    cdef capi.eqv_change change
    cdef eqv_image objects
    cdef capi.eqv_region* regions = NULL
    cdef int64_t count = 0
    open_context(None, &context)
    change_view(maps, &change)
    change.window, change.light_is_unsettled = settings
    output_view(out, &objects)
    with nogil:
        status = capi.eqv_foreground(&context, &change, &objects, &regions, &count)
    check(status, &context)
    try:
        return [regions[k] for k in range(count)]
    finally:
        capi.eqv_regions_free(regions)
