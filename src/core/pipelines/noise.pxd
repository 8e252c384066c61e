from libc.stdint cimport int64_t

from capi cimport eqv_context, eqv_image, eqv_noise, eqv_status

# eqv_estimate_noise, unchecked. EQV_INVALID says that the frames hold too few whole blocks.
cdef extern eqv_status measure_noise "eqv_measure_noise"(
    eqv_context* context, const eqv_image* frames, int64_t count, bint may_correlate,
    eqv_noise* noise) noexcept nogil
