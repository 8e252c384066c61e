from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

cimport pipelines.robust

cdef enum:
    SAMPLE = 1024


cdef double select_nth(double* values, int64_t count, int64_t nth) noexcept nogil:
    """Quickselect, with partitions that do not branch."""
    cdef int64_t low = 0, high = count, below, i
    cdef double pivot, value
    while high - low > 1:
        pivot, below = values[(low + high) // 2], low
        for i in range(low, high):
            value = values[i]
            values[i], values[below] = values[below], value
            below += value < pivot
        if nth < below:
            high = below
            continue
        low = below
        for i in range(below, high):
            value = values[i]
            values[i], values[low] = values[low], value
            low += value == pivot
        if nth < low:
            return pivot
    return values[low]


cdef public double sample_quantile "eqv_sample_quantile"(
    const double* values, int64_t count, double share
) noexcept nogil:
    cdef double sample[SAMPLE + 1]
    cdef int64_t kept = 0, usable = 0, credit = 0, i
    for i in range(count):
        usable += not isnan(values[i])
    if usable == 0:
        return NAN
    cdef int64_t step = (usable + SAMPLE - 1) // SAMPLE | 1  # odd: grids have even periods
    for i in range(count):
        sample[kept] = values[i]
        credit += not isnan(values[i])
        kept += credit == step
        credit *= credit != step
    return select_nth(sample, kept, min(<int64_t>(share * kept), kept - 1))


cdef int compare(const void* one, const void* other) noexcept nogil:
    cdef double x = (<const double*>one)[0], y = (<const double*>other)[0]
    return (x > y) - (x < y)


cdef public void sort_values "eqv_sort_values"(double* values, int64_t count) noexcept nogil:
    qsort(values, count, sizeof(double), compare)


cdef inline void merge(uint8_t* target, const uint8_t* source, int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        target[i] |= source[i]


cdef public void dilate "eqv_dilate"(
    uint8_t* flags, int64_t rows, int64_t columns, int64_t reach_down, int64_t reach_across,
    uint8_t* spare
) noexcept nogil:
    cdef int64_t y, k
    memcpy(spare, flags, rows * columns)
    for k in range(1, min(reach_down, rows - 1) + 1):
        merge(spare, flags + k * columns, (rows - k) * columns)
        merge(spare + k * columns, flags, (rows - k) * columns)
    memcpy(flags, spare, rows * columns)
    for y in range(rows):
        for k in range(1, min(reach_across, columns - 1) + 1):
            merge(flags + y * columns, spare + y * columns + k, columns - k)
            merge(flags + y * columns + k, spare + y * columns, columns - k)
