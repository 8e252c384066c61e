from libc.stdint cimport int64_t

from capi cimport eqv_gradient_sums, eqv_image, eqv_local_flow
from runtime cimport Kernel
from kernels.tiles cimport Tiling


cdef struct GradientJob:
    const eqv_image* a
    const eqv_image* b
    int64_t window
    const eqv_gradient_sums* sums  # either this is null, or the next
    const eqv_local_flow* result
    double origin, scale
    double variance                # of one scaled frame
    bint is_signal
    int64_t tile_step              # above 1, only a sample of the tiles is done
    Tiling tiling


cdef extern from "runtime.h":
    Kernel gradient_sums_f32 "DISPATCH(gradient_sums_f32)"
    Kernel gradient_sums_f64 "DISPATCH(gradient_sums_f64)"
