# From changed windows to objects. A window fires when it touches an object, so the changed area
# is the object grown by the window's radius; each pixel's own evidence settles that rim.
from libc.math cimport log
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memcpy, memset

from capi cimport EQV_INVALID, EQV_OK, EQV_UINT8, eqv_change, eqv_context, eqv_image, eqv_region, eqv_status
from runtime cimport EMPTY_ARENA, Arena, release, take_zeros
from kernels.parts cimport TEXTURE_STEPS
from kernels.rows cimport pixel_at
from pipelines.bitmaps cimport (
    Bitmap, Components, Run, erode, find_components, majority_of_nine, new_bitmap, pack_bytes,
    paint_run, row_of,
)
from pipelines.change cimport bad_change, bad_change_window
from pipelines.checks cimport bad_context, bad_image, bad_map, bad_pointer, no_memory, values_in

cdef extern from *:
    """
    #define TUNE(name, value) (getenv(name) ? atof(getenv(name)) : value)
    """
    double TUNE(const char*, double) nogil


cdef struct Blob:
    int64_t area
    int64_t strong  # pixels with p below 1e-3
    int64_t left, top, right, bottom
    double sum_x, sum_y
    float peak
    bint kept


cdef Blob* measure_blobs(
    const Components* found, const eqv_image* statistic, Arena* arena
) noexcept nogil:
    """Without a statistic, only their geometry."""
    cdef Blob* blobs = <Blob*>take_zeros(arena, found.count, sizeof(Blob))
    cdef const float* row
    cdef Blob* blob
    cdef Run run
    cdef int64_t i, x
    cdef int peak, strong
    for i in range(0 if arena.failed else found.run_count):
        run = found.runs[i]
        blob = blobs + run.component
        if blob.area == 0:
            blob.left, blob.top = run.start, run.y
        blob.area += run.stop - run.start
        blob.left, blob.right, blob.bottom = min(blob.left, run.start), max(blob.right, run.stop), run.y + 1
        blob.sum_x += (run.stop - run.start) * (run.start + run.stop - 1) / 2.0
        blob.sum_y += (run.stop - run.start) * <double>run.y
        if statistic != NULL:
            row, peak, strong = <const float*>pixel_at(statistic, run.y, 0), (<int*>&blob.peak)[0], 0
            for x in range(run.start, run.stop):  # positive floats order as their bits, which vectorises
                peak = max(peak, (<const int*>row)[x])
                strong += row[x] > <float>13.8
            (<int*>&blob.peak)[0] = peak
            blob.strong += strong
    return blobs


cdef void paint_blobs(Bitmap* mask, const Components* found, const Blob* blobs, bint kept) noexcept nogil:
    """Sets the blobs that are kept, or clears the others."""
    cdef int64_t i
    for i in range(found.run_count):
        if blobs[found.runs[i].component].kept == kept:
            paint_run(mask, found.runs + i, kept)


cdef int64_t drop_specks(Bitmap* mask, const eqv_change* change, Arena* arena) noexcept nogil:
    """Keeps what one unchanged frame in thousands would show, by its peak or by its size.
    Returns the largest area kept."""
    cdef Components found
    cdef double needed = -2 * log(TUNE("SEED", 1e-3) / values_in(&change.statistic))
    cdef int64_t largest = 0, k
    find_components(mask, True, arena, &found)
    cdef Blob* blobs = measure_blobs(&found, &change.statistic, arena)
    if arena.failed:
        return 0
    for k in range(found.count):
        blobs[k].kept = blobs[k].peak > needed or blobs[k].strong > TUNE("MASS", 4) * (change.window + 1) ** 2
        largest = max(largest, blobs[k].area * blobs[k].kept)
    paint_blobs(mask, &found, blobs, False)
    return largest


cdef void fill_holes(Bitmap* mask, int64_t largest, Arena* arena) noexcept nogil:
    cdef Components found
    cdef int64_t k
    find_components(mask, False, arena, &found)
    cdef Blob* holes = measure_blobs(&found, NULL, arena)
    if arena.failed:
        return
    for k in range(found.count):
        holes[k].kept = (holes[k].area < largest and holes[k].left > 0 and holes[k].top > 0
                         and holes[k].right < mask.width and holes[k].bottom < mask.height)
    paint_blobs(mask, &found, holes, True)


cdef uint8_t least_evidence(const eqv_change* change) noexcept nogil:
    """What few unchanged pixels reach, and at least two standard deviations."""
    cdef int64_t counts[256]
    cdef int64_t total = 0, above = 0, y, x
    cdef int64_t down = 1 + change.changed.height // 48, across = 1 + change.changed.width // 96 | 1
    cdef int code = 255
    memset(counts, 0, sizeof(counts))
    for y in range(change.changed.height // down):
        for x in range(change.changed.width // across):
            if not pixel_at(&change.changed, y * down, x * across)[0]:
                counts[<uint8_t>pixel_at(&change.evidence, y * down, x * across)[0]] += 1
                total += 1
    while code > 3 * TEXTURE_STEPS and above + counts[code] <= TUNE("RIM", 0.03) * total:
        above += counts[code]
        code -= 1
    return code


cdef void trim_rims(Bitmap* mask, const eqv_change* change, Arena* arena) noexcept nogil:
    cdef Bitmap* core = new_bitmap(mask.height, mask.width, arena)
    cdef Bitmap* evident = new_bitmap(mask.height, mask.width, arena)
    cdef uint8_t least = least_evidence(change)
    cdef uint64_t* row
    cdef int64_t y, k
    if arena.failed:
        return
    memcpy(core.bits, mask.bits, mask.height * mask.stride * sizeof(uint64_t))
    erode(core, change.window // 2, evident)
    for y in range(mask.height):
        for k in range(mask.words):
            row_of(evident, y)[k] = row_of(mask, y)[k] & pack_bytes(
                <const uint8_t*>pixel_at(&change.evidence, y, 64 * k), mask.width - 64 * k, least
            ) if row_of(mask, y)[k] else 0
    for y in range(mask.height):
        row = row_of(mask, y)
        for k in range(mask.words):
            if row[k]:
                row[k] = row_of(core, y)[k] | (row[k] & majority_of_nine(row_of(evident, y) + k, mask.stride))


cdef int larger_first(const void* first, const void* second) noexcept nogil:
    cdef const eqv_region* one = <const eqv_region*>first
    cdef const eqv_region* other = <const eqv_region*>second
    if one.area != other.area:
        return -1 if one.area > other.area else 1
    if one.y != other.y:
        return -1 if one.y < other.y else 1
    return (one.x > other.x) - (one.x < other.x)


cdef eqv_region* list_regions(const Blob* blobs, int64_t count, int64_t* kept) noexcept nogil:
    cdef eqv_region* regions = <eqv_region*>calloc(count + 1, sizeof(eqv_region))
    cdef const Blob* blob
    cdef int64_t k
    kept[0] = 0
    if regions == NULL:
        return NULL
    for k in range(count):
        blob = blobs + k
        if blob.kept:
            regions[kept[0]] = eqv_region(
                blob.left, blob.top, blob.right - blob.left, blob.bottom - blob.top, blob.area,
                blob.sum_x / blob.area, blob.sum_y / blob.area, -0.5 * blob.peak)
            kept[0] += 1
    qsort(regions, kept[0], sizeof(eqv_region), larger_first)
    return regions


cdef Blob* find_objects(const eqv_change* change, Arena* arena, Components* found) noexcept nogil:
    cdef Bitmap* mask = new_bitmap(change.changed.height, change.changed.width, arena)
    cdef double needed = -2 * log(1e-3 / values_in(&change.statistic))
    cdef int64_t y, k, largest
    if arena.failed:
        return NULL
    for y in range(mask.height):
        for k in range(mask.words):
            row_of(mask, y)[k] = pack_bytes(
                <const uint8_t*>pixel_at(&change.changed, y, 64 * k), mask.width - 64 * k, 1)
    largest = drop_specks(mask, change, arena)
    if largest:
        fill_holes(mask, largest, arena)
        trim_rims(mask, change, arena)
        fill_holes(mask, largest, arena)
    find_components(mask, True, arena, found)
    cdef Blob* blobs = measure_blobs(found, &change.statistic, arena)
    for k in range(0 if arena.failed else found.count):  # crumbs of a trimmed rim go too
        blobs[k].kept = blobs[k].peak > needed or blobs[k].area > change.window ** 2
    return blobs


cdef public eqv_status eqv_foreground(
    eqv_context* context, const eqv_change* change, const eqv_image* foreground,
    eqv_region** regions, int64_t* count
) noexcept nogil:
    if (bad_context(context) or bad_image(context, "foreground", foreground)
            or bad_change(context, change, foreground, NULL) or bad_change_window(context, change.window)
            or bad_pointer(context, "the change's evidence", change.evidence.data)
            or bad_map(context, "foreground", foreground, EQV_UINT8, &change.changed, NULL)
            or (regions != NULL and bad_pointer(context, "count", count))):
        return EQV_INVALID
    cdef Arena arena = EMPTY_ARENA
    cdef Components found
    cdef Blob* blobs = find_objects(change, &arena, &found)
    cdef const Run* run
    cdef int64_t i
    try:
        if arena.failed:
            return no_memory(context)
        for i in range(foreground.height):
            memset(pixel_at(foreground, i, 0), 0, foreground.width)
        for i in range(found.run_count):
            run = found.runs + i
            memset(pixel_at(foreground, run.y, run.start), blobs[run.component].kept, run.stop - run.start)
        if regions != NULL:
            regions[0] = list_regions(blobs, found.count, count)
            if regions[0] == NULL:
                return no_memory(context)
        return EQV_OK
    finally:
        release(&arena)


cdef public void eqv_regions_free(eqv_region* regions) noexcept nogil:
    free(regions)
