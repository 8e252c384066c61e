from capi cimport eqv_image
from runtime cimport Kernel
from kernels.grey cimport Grey
from kernels.planes cimport Plane
from kernels.tiles cimport Tiling


# What a tile saw of the level that it read.
cdef struct Roughness:
    double roots, count  # of the differences between neighbours
    bint has_holes


cdef struct HalveJob:
    const Grey* grey
    Plane half
    Roughness* roughness  # one for each task
    Tiling tiling


cdef struct ContrastJob:
    const Grey* grey
    Plane contrast
    float floor
    Tiling tiling


cdef struct MeasuredJob:
    const eqv_image* image
    const eqv_image* measured
    Tiling tiling


cdef extern from "runtime.h":
    Kernel halve "DISPATCH(halve_f32)"
    Kernel local_contrast "DISPATCH(local_contrast_f32)"
    Kernel mark_measured "DISPATCH(mark_measured_f32)"
