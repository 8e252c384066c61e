from runtime cimport Kernel
from kernels.parts cimport PartImages
from kernels.residuals cimport Pair
from kernels.tiles cimport Tiling


cdef struct PairPartsJob:
    Pair pair
    PartImages images
    Tiling tiling


cdef extern from "runtime.h":
    Kernel pair_parts_f32 "DISPATCH(pair_parts_f32)"
