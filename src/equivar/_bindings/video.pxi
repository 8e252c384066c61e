cdef class Background:
    """Owns an eqv_background. The caller keeps other threads out during an update."""
    cdef capi.eqv_background* model

    def __dealloc__(self):
        capi.eqv_background_free(self.model)

    @staticmethod
    def create(rate, bint per_frame, window, history, bint drop_shadows):
        cdef eqv_context context = capi.DEFAULT_CONTEXT
        cdef capi.eqv_background_options options = capi.BACKGROUND_DEFAULTS
        cdef Background self = Background()
        options.false_alarm_rate, options.per_frame = number("false_alarm_rate", rate), per_frame
        options.window, options.history = whole_number("window", window), number("history", history)
        options.drop_shadows = drop_shadows
        check(capi.eqv_background_create(&context, &options, &self.model), &context)
        return self

    @staticmethod
    def load(bytes stored):
        cdef eqv_context context = capi.DEFAULT_CONTEXT
        cdef Background self = Background()
        check(capi.eqv_background_load(&context, <char*>stored, len(stored), &self.model), &context)
        return self

    def save(self):
        cdef size_t size = capi.eqv_background_save(self.model, NULL, 0)
        cdef bytes stored = PyBytes_FromStringAndSize(NULL, size)
        capi.eqv_background_save(self.model, <char*>stored, size)
        return stored

    def describe(self):
        return capi.eqv_background_describe(self.model)

    def image(self, out):
        cdef eqv_context context = capi.DEFAULT_CONTEXT
        cdef eqv_image means
        check(capi.eqv_background_image(&context, self.model, output_view(out, &means)), &context)

    def test(self, frame, bint learns, maps, workers):
        cdef eqv_context context
        cdef eqv_image image
        cdef capi.eqv_change change
        open_context(workers, &context)
        input_view(frame, &image)
        change_view(maps, &change)
        with nogil:
            if learns:
                status = capi.eqv_background_update(&context, self.model, &image, &change)
            else:
                status = capi.eqv_background_detect(&context, self.model, &image, &change)
        check(status, &context)
        return change.window, change.light_is_unsettled
