from capi cimport eqv_noise

cdef extern double noise_variance "eqv_noise_variance"(
    const eqv_noise* noise, double level) noexcept nogil
