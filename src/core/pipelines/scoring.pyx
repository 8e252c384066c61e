# A part's law is its measured quantiles, continued by the F law that fits them. Changed windows
# must not shape it, so windows far out under the law are left out with their neighbours, and the
# law is measured again. A heavy tail that is continuous with the rest stays in; an object does not.
from libc.math cimport INFINITY, cbrt, exp, expm1, fabs, log, log1p, pow, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from capi cimport EQV_OK, eqv_change, eqv_context, eqv_status
from runtime cimport EMPTY_ARENA, Arena, parallel_for, release, take
from kernels.cells cimport Grid, cell_count, clear_lag, spread_cells
from kernels.curves cimport KNOTS, PIECES, join_points, line_at, set_line
from kernels.null_law cimport QUANTILES, FLaw, LawJob, fit_law_f64
from kernels.parts cimport LEAST_ROOT, TEXTURE_STEPS
from kernels.rows cimport pixel_at
from kernels.scores cimport MEAN, PARTS, SCATTER, Laws, PartLaw, ScoreJob, scores_f32
from kernels.tiles cimport pixel_tiling
from pipelines.checks cimport no_memory, values_in
from pipelines.robust cimport dilate
from pipelines.scoring cimport LawSource

cdef enum:
    SAMPLES = 24000
    CODES = 1 << 15  # of roots below 2^8; the histograms hold larger ones in their last bin
    FINE = 3         # bits of a code that the law's histogram drops
    COARSE = 6       # and those that the histogram of an octave of texture drops
    LOW_KNOT = 1     # a part's 20% point, which objects hardly move
    HIGH_KNOT = 5    # its 83% point
    HOT_KNOT = 10    # its 99.99% point

cdef enum Flag:
    OUT = 1
    WARM = 2
    MARKED = 4


cdef struct Sample:
    Grid grid
    int64_t count, measured
    double coherence
    double independence  # the share of the windows that count as separate
    uint16_t* codes[<int>PARTS]
    uint8_t* textures
    uint8_t* ruled_out  # empty, or part of an object
    int32_t* queue
    uint8_t* excluded
    uint32_t* histograms


cdef inline double root_at(uint32_t code) noexcept nogil:
    cdef uint32_t bits = (code << 12) + LEAST_ROOT
    cdef float root
    memcpy(&root, &bits, 4)
    return root


cdef inline uint32_t code_of(float root) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &root, 4)
    return (min(max(bits, <uint32_t>LEAST_ROOT), <uint32_t>LEAST_ROOT + (CODES << 12) - 1) - LEAST_ROOT) >> 12


cdef inline double knot_score(int knot) noexcept nogil:
    """w = sqrt(-2 ln p) at the knots: close together up to p = 1e-5, then ever wider."""
    return 0.1 + 0.15 * knot + 0.0255 * knot * knot + 0.55 * max(knot - 11, 0) ** 3


cdef inline double part_tail(double score) noexcept nogil:
    """The tail of one part at which the larger of two has this score."""
    return -expm1(0.5 * log1p(-exp(-0.5 * score * score)))


cdef void read_sample(const eqv_change* change, Sample* sample) noexcept nogil:
    cdef const Grid* grid = &sample.grid
    cdef const uint32_t* roots
    cdef const uint8_t* textures
    cdef int64_t i = 0, y, x, row, column = grid.columns.first + grid.columns.size // 2
    sample.measured = 0
    for y in range(grid.rows.count):
        row = grid.rows.first + y * grid.rows.step + grid.rows.size // 2
        roots = <const uint32_t*>pixel_at(&change.statistic, row, column)
        textures = <const uint8_t*>pixel_at(&change.changed, row, column)
        for x in range(grid.columns.count):
            sample.codes[<int>SCATTER][i] = roots[x * grid.columns.step] >> 16
            sample.codes[<int>MEAN][i] = roots[x * grid.columns.step] & 0xFFFF
            sample.textures[i] = textures[x * grid.columns.step]
            sample.ruled_out[i] = sample.codes[<int>MEAN][i] == 0
            sample.measured += not sample.ruled_out[i]
            i += 1


cdef double histogram_quantile(
    const uint32_t* counts, int dropped_bits, double rank, int* bin, double* below
) noexcept nogil:
    """The root of this rank. `bin` and `below` carry on from a lower rank."""
    while below[0] + counts[bin[0]] <= rank and bin[0] < (CODES >> dropped_bits) - 1:
        below[0] += counts[bin[0]]
        bin[0] += 1
    cdef double along = min((rank - below[0]) / max(counts[bin[0]], 1), 1)
    return root_at(bin[0] << dropped_bits) * (1 - along) + root_at(bin[0] + 1 << dropped_bits) * along


cdef double largest_unit(const Laws* laws, int part, int octave, double coherence) noexcept nogil:
    """The most that texture can add to a root: the scatter's share of it, and then the mean's."""
    if part == SCATTER:
        return sqrt(1.5 + 0.06 * pow(2, octave - 0.5))
    return coherence / min(line_at(&laws.part[<int>SCATTER].units, octave, octave + 0.5), 1)


cdef void fit_units(const Sample* sample, int part, double typical, double share, Laws* laws) noexcept nogil:
    """Scales each octave of texture so that this share of its roots lie below `typical`."""
    cdef int bins = CODES >> COARSE, octave, bin
    cdef double counts[PIECES]
    cdef double roots[PIECES]
    cdef double below, weight, edge, next_edge
    cdef int64_t i
    cdef int fullest = 0
    memset(sample.histograms, 0, PIECES * bins * sizeof(uint32_t))
    for i in range(sample.count):
        sample.histograms[sample.textures[i] // TEXTURE_STEPS * bins
                          + (min(sample.codes[part][i], CODES - 1) >> COARSE)] += not sample.excluded[i]
    for octave in range(PIECES):
        counts[octave], bin, below = 0, 0, 0
        for i in range(bins):
            counts[octave] += sample.histograms[octave * bins + i]
        roots[octave] = histogram_quantile(
            sample.histograms + octave * bins, COARSE, counts[octave] * share, &bin, &below) / typical
        roots[octave] = min(max(roots[octave], 0.7), largest_unit(laws, part, octave, sample.coherence))
        if counts[octave] > counts[fullest]:
            fullest = octave
    if counts[fullest] == 0:
        roots[fullest] = 1
    # An octave with few windows leans on its neighbour, and on their trend.
    for octave in range(fullest + 1, PIECES):
        weight = counts[octave] / (counts[octave] + (10 if part == SCATTER else 30) / sample.independence)
        edge = min(max(roots[octave - 1] / roots[max(octave - 2, 0)], 1), 1.3) if octave > fullest + 1 else 1
        roots[octave] = pow(roots[octave], weight) * pow(roots[octave - 1] * edge, 1 - weight)
    for octave in range(fullest - 1, -1, -1):
        weight = counts[octave] / (counts[octave] + 30 / sample.independence)
        roots[octave] = pow(roots[octave], weight) * pow(roots[octave + 1], 1 - weight)
    next_edge = 1 / roots[0]
    for octave in range(PIECES):
        edge, next_edge = next_edge, 2 / (roots[octave] + roots[min(octave + 1, PIECES - 1)])
        set_line(&laws.part[part].units, octave, octave, edge, next_edge - edge)


cdef void tabulate_units(const PartLaw* law, float* units) noexcept nogil:
    cdef int code
    for code in range(256):
        units[code] = line_at(&law.units, code // TEXTURE_STEPS, <double>code / TEXTURE_STEPS)


cdef eqv_status law_quantiles(eqv_context* context, LawJob* job, double windows, double* quantiles) noexcept nogil:
    """A law fitted to few windows is widened, as Student's is."""
    cdef double tails[PIECES]
    cdef double score
    cdef int k
    for k in range(PIECES):
        score = knot_score(min(k, KNOTS - 1))
        tails[k] = part_tail(score * min(1 + 0.1 * score * score / windows, 1.3))
    job.wanted_tails, job.quantiles = tails, quantiles
    return parallel_for(context, fit_law_f64, job, 1, 0)


cdef void set_scores(const double* roots, PartLaw* law) noexcept nogil:
    cdef double scores[KNOTS]
    cdef int k
    law.knots.starts[0], law.knots.density, law.knots.first = -INFINITY, 0, 0
    for k in range(KNOTS):
        law.knots.starts[k + 1] = max(roots[k], law.knots.starts[k] * 1.002)
        scores[k] = knot_score(k)
    join_points(&law.knots, scores, scores[0] / law.knots.starts[1],
                (scores[KNOTS - 1] - scores[KNOTS - 2]) / (law.knots.starts[KNOTS] - law.knots.starts[KNOTS - 1]),
                &law.scores)


cdef LawJob textbook_law(const LawSource* source, int part) noexcept nogil:
    cdef LawJob job
    cdef double dof = source.channels * ((source.window ** 2 - 1) if part == SCATTER else 1)
    cdef int k
    job.most_dof = 2 * dof
    job.prior = FLaw(0, log(dof / min(source.mean_excess, 11) ** 0.7 if part == SCATTER else dof), 0)
    for k in range(QUANTILES):
        job.roots[k], job.tails[k], job.weights[k] = 1, 0.5, 0
    return job


cdef eqv_status fit_scores(
    eqv_context* context, const Sample* sample, const LawSource* source, int part,
    const double* textbook, PartLaw* law
) noexcept nogil:
    cdef LawJob job = textbook_law(source, part)
    cdef float units[256]
    cdef double measured[KNOTS]
    cdef double roots[PIECES]
    cdef double kept = 0, below = 0, tail, score, trust, ratio = 1
    cdef int64_t i
    cdef int k, bin = 0
    tabulate_units(law, units)
    memset(sample.histograms, 0, (CODES >> FINE) * sizeof(uint32_t))
    for i in range(sample.count):
        sample.histograms[code_of(root_at(sample.codes[part][i]) * units[sample.textures[i]]) >> FINE] += (
            not sample.excluded[i])
        kept += not sample.excluded[i]
    cdef double separate = kept * sample.independence
    for k in range(KNOTS):
        tail = part_tail(knot_score(k))
        # Below rounding, frames agree too well for any law; the textbook's is a floor.
        measured[k] = max(histogram_quantile(sample.histograms, FINE, kept * (1 - tail), &bin, &below),
                          0.7 * textbook[k])
        if 3 <= k < 3 + QUANTILES and separate * tail >= 4:
            score = sqrt(-2 * log(tail))
            job.roots[k - 3], job.tails[k - 3] = measured[k], tail
            job.weights[k - 3] = 1 / sqrt((1 - tail) / (separate * tail) / (score * score) + 0.02 ** 2)
    cdef eqv_status status = law_quantiles(context, &job, separate, roots)
    for k in range(KNOTS):
        tail = part_tail(knot_score(k))
        trust = separate * min(tail, 1 - tail)
        trust = trust ** 2 / (trust ** 2 + 50 ** 2)
        ratio = trust * measured[k] / roots[k] + (1 - trust) * ratio
        roots[k] = max(roots[k] * ratio, 0.7 * textbook[k])
    set_scores(roots, law)
    return status


cdef void flag_above(
    const Sample* sample, int part, const double* limits, uint8_t flag, uint8_t* flags
) noexcept nogil:
    """`limits` has a root for each code of texture."""
    cdef uint16_t codes[256]
    cdef int64_t i
    for i in range(256):
        codes[i] = code_of(limits[i])
    for i in range(sample.count):
        flags[i] |= flag * (sample.codes[part][i] > codes[sample.textures[i]])


cdef void flag_hot(
    const Sample* sample, const Laws* laws, const double* roots, double factor, uint8_t flag
) noexcept nogil:
    cdef float units[256]
    cdef double limits[256]
    cdef int part, code
    for part in range(PARTS):
        tabulate_units(&laws.part[part], units)
        for code in range(256):
            limits[code] = factor * roots[part] / units[code]
        flag_above(sample, part, limits, flag, sample.excluded)


cdef int64_t gather_blob(Sample* sample, int64_t start, int64_t* marked) noexcept nogil:
    """Lists the WARM windows that are connected to one, and counts those that are MARKED."""
    cdef int64_t columns = sample.grid.columns.count, size = 1, done = 0, i, other
    cdef uint8_t* flags = sample.excluded
    cdef int side
    sample.queue[0], marked[0] = start, 0
    flags[start] &= ~WARM
    while done < size:
        i = sample.queue[done]
        done += 1
        marked[0] += (flags[i] & MARKED) != 0
        for side in range(4):
            other = i + (1 if side % 2 else -1) * (columns if side >= 2 else 1)
            if (0 <= other < sample.count and flags[other] & WARM
                    and (side >= 2 or other // columns == i // columns)):
                flags[other] &= ~WARM
                sample.queue[size] = other
                size += 1
    return size


cdef void spread_exclusions(Sample* sample) noexcept nogil:
    cdef const Grid* grid = &sample.grid
    cdef int64_t i
    for i in range(sample.count):
        sample.excluded[i] &= OUT
    dilate(sample.excluded, grid.rows.count, grid.columns.count,
           clear_lag(&grid.rows) * (grid.rows.step <= 3 * grid.rows.size), clear_lag(&grid.columns),
           sample.excluded + sample.count)
    for i in range(sample.count):
        sample.excluded[i] |= sample.ruled_out[i]


cdef void exclude_blobs(Sample* sample, bint by_outline) noexcept nogil:
    """Blobs of WARM windows with more MARKED ones than a stray pixel makes, or an outline would."""
    cdef const Grid* grid = &sample.grid
    cdef double reach = grid.rows.size / sqrt(<double>grid.rows.step * grid.columns.step)
    cdef int64_t size, marked, i, k
    for i in range(sample.count):
        if sample.excluded[i] & WARM:
            size = gather_blob(sample, i, &marked)
            if marked > max(3 * reach * reach, 2, reach * sqrt(size) if by_outline else 0):
                for k in range(size):
                    sample.excluded[sample.queue[k]] |= OUT
    spread_exclusions(sample)


cdef void rule_out_objects(
    Sample* sample, const LawSource* source, const Laws* laws, const double* limits
) noexcept nogil:
    """An object has an outline that only one frame shows, or a mean far beyond any edge's.
    Lighting that fits badly makes both too, so it raises the bar."""
    cdef double outline[256]
    cdef double step[256]
    cdef double bar = max(source.misfit / 15, 1) ** 1.5, texture
    cdef int code
    for code in range(256):
        texture = pow(2, <double>code / TEXTURE_STEPS - 1)
        outline[code] = 3 * bar * sqrt(1 + 0.05 * texture) / cbrt(source.channels)
        step[code] = 8 * bar * sqrt(1 + 4 * texture)
    memset(sample.excluded, 0, sample.count)
    flag_hot(sample, laws, limits, 1, WARM)
    flag_above(sample, SCATTER, outline, MARKED, sample.excluded)
    flag_above(sample, MEAN, step, MARKED, sample.excluded)
    exclude_blobs(sample, True)
    memcpy(sample.ruled_out, sample.excluded, sample.count)


cdef int64_t exclude_hot(Sample* sample, const Laws* laws, const double* limits) noexcept nogil:
    """Returns the number of windows left."""
    cdef int64_t left = 0, i
    memset(sample.excluded, 0, sample.count)
    flag_hot(sample, laws, limits, 1, WARM | MARKED)
    flag_hot(sample, laws, limits, 2.5, OUT)
    exclude_blobs(sample, False)
    for i in range(sample.count):
        left += not sample.excluded[i]
    return left


cdef eqv_status fit_to_sample(
    eqv_context* context, Sample* sample, const LawSource* source, Laws* laws
) noexcept nogil:
    cdef double textbook[<int>PARTS][PIECES]
    cdef double limits[<int>PARTS]
    cdef LawJob job
    cdef eqv_status status = EQV_OK
    cdef int64_t left, before = -1
    cdef int part, octave, _
    memcpy(sample.excluded, sample.ruled_out, sample.count)
    for part in range(PARTS):
        job = textbook_law(source, part)
        status = law_quantiles(context, &job, INFINITY, textbook[part])
        if status:
            return status
        limits[part] = textbook[part][HOT_KNOT + 1] * 1.5
        fit_units(sample, part, textbook[part][LOW_KNOT], 1 - part_tail(knot_score(LOW_KNOT)), laws)
    rule_out_objects(sample, source, laws, limits)

    for _ in range(6):
        left = exclude_hot(sample, laws, limits)
        if left < max(0.1 * sample.measured, 1):
            for part in range(PARTS):
                for octave in range(PIECES):
                    set_line(&laws.part[part].units, octave, 0, 1, 0)
                set_scores(textbook[part], &laws.part[part])
            break
        if fabs(left - before) < 2e-4 * left:
            break
        for part in range(PARTS):
            fit_units(sample, part, textbook[part][HIGH_KNOT], 1 - part_tail(knot_score(HIGH_KNOT)), laws)
            status = status or fit_scores(context, sample, source, part, textbook[part], &laws.part[part])
            limits[part] = laws.part[part].knots.starts[1 + HOT_KNOT]
        before = left
    return status


cdef public eqv_status fit_laws "eqv_fit_laws"(
    eqv_context* context, const eqv_change* change, const LawSource* source, Laws* laws
) noexcept nogil:
    cdef Arena arena = EMPTY_ARENA
    cdef Sample sample
    cdef Grid* grid = &sample.grid
    cdef int64_t height = change.statistic.height, width = change.statistic.width
    grid.rows = spread_cells(height, source.window, max(<int64_t>sqrt(0.7 * SAMPLES * height / width), 1))
    grid.columns = spread_cells(width, source.window, max(SAMPLES // grid.rows.count, 1))
    sample.count, sample.coherence = cell_count(grid), source.coherence
    sample.independence = (min(1.3 * grid.rows.step / source.window, 1)
                           * min(1.3 * grid.columns.step / source.window, 1))
    sample.codes[<int>SCATTER] = <uint16_t*>take(&arena, sample.count, 2)
    sample.codes[<int>MEAN] = <uint16_t*>take(&arena, sample.count, 2)
    sample.textures = <uint8_t*>take(&arena, sample.count, 1)
    sample.ruled_out = <uint8_t*>take(&arena, sample.count, 1)
    sample.queue = <int32_t*>take(&arena, sample.count, sizeof(int32_t))
    sample.excluded = <uint8_t*>take(&arena, 2 * sample.count, 1)
    sample.histograms = <uint32_t*>take(&arena, PIECES * (CODES >> COARSE), sizeof(uint32_t))
    try:
        if arena.failed:
            return no_memory(context)
        read_sample(change, &sample)
        return fit_to_sample(context, &sample, source, laws)
    finally:
        release(&arena)


cdef public eqv_status apply_laws "eqv_apply_laws"(
    eqv_context* context, const Laws* laws, double pixel_rate, const eqv_change* change
) noexcept nogil:
    cdef ScoreJob job = ScoreJob(&change.statistic, &change.changed, laws, -2 * log(pixel_rate),
                                 pixel_tiling(change.statistic.height, change.statistic.width, 1))
    return parallel_for(context, scores_f32, &job, job.tiling.count, 0.4 * values_in(&change.statistic))
