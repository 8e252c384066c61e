# Light is smooth and objects have outlines. So the field is first fitted to the differences
# between neighbouring cells, where an outline is an outlier and an object's inside says nothing.
# Only then is it fitted to the values, of the cells that agree with it.
from libc.math cimport INFINITY, NAN, fabs, isnan, sqrt
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from runtime cimport Arena, take, take_zeros
from kernels.cells cimport Axis, Grid, cell_count, clear_lag
from kernels.curves cimport KNOTS, join_points
from kernels.pair_cells cimport Cell
from kernels.residuals cimport PairModel, spline_basis
from pipelines.lighting cimport SIDE, SUPPORT, Basis, Lighting
from pipelines.linalg cimport cholesky, dot, solve_cholesky
from pipelines.robust cimport biweight, cluster_centre, dilate, sample_quantile
from pipelines.splines cimport (
    UNKNOWNS, CurveFit, Place, add_point, add_stiffness, chord, place_knots, place_of, value_at,
)


cdef public void open_lighting "eqv_open_lighting"(
    Lighting* light, const Grid* grid, PairModel* model, int channel, Arena* arena
) noexcept nogil:
    cdef int64_t count = cell_count(grid)
    cdef int k
    memset(light, 0, sizeof(Lighting))
    light.most_spread = INFINITY
    light.grid, light.model, light.channel = grid, model, &model.channel[channel]
    light.levels = <double*>take(arena, count, sizeof(double))
    light.places = <Place*>take(arena, count, sizeof(Place))
    light.residuals = <double*>take(arena, count, sizeof(double))
    light.precisions = <double*>take(arena, count, sizeof(double))
    light.restless = <double*>take(arena, count, sizeof(double))
    light.field_values = <double*>take_zeros(arena, count, sizeof(double))
    light.weights = <double*>take_zeros(arena, count, sizeof(double))
    for k in range(3):
        light.spare[k] = <double*>take(arena, count, sizeof(double))
    light.flags = <uint8_t*>take(arena, 2 * count, 1)
    light.bases = <Basis*>take(arena, grid.columns.count, sizeof(Basis))
    light.normal = <double*>take(arena, SIDE * SIDE * SIDE * SIDE, sizeof(double))


cdef public void read_cells "eqv_read_cells"(Lighting* light, const Cell* cells) noexcept nogil:
    cdef int64_t count = cell_count(light.grid), i
    cdef double enough = 0
    for i in range(count):
        enough = max(enough, cells[i].count / 3)
    enough = max(enough, 2)
    for i in range(count):
        # Levels a thousand times the frame's range are faults, and would stretch the knots.
        if (cells[i].count >= enough and fabs(cells[i].level) < 1e3
                and cells[i].variance >= light.least_live):
            light.levels[i], light.spare[0][i] = cells[i].level, cells[i].variance
        else:
            light.levels[i] = light.spare[0][i] = NAN
    cdef double quiet = sample_quantile(light.spare[0], count, 0.2)
    cdef double least = light.model.rounding_variance + 0.33 * quiet
    for i in range(count):
        light.restless[i] = 0 if light.spare[0][i] < 2.5 * quiet + least else NAN
        if isnan(light.levels[i]):
            light.residuals[i], light.precisions[i], light.places[i] = 0, 0, Place(0, 0)
        else:
            light.residuals[i] = cells[i].residual
            light.precisions[i] = cells[i].count / (cells[i].variance + least)
            light.places[i] = place_of(&light.channel.knots, light.levels[i])


cdef inline double response_at(const Lighting* light, int64_t i) noexcept nogil:
    return light.response[0] + light.response[1] * light.levels[i] if light.precisions[i] else 0


cdef void publish(const Lighting* light) noexcept nogil:
    cdef const double* c
    cdef int row, span
    join_points(&light.channel.knots, light.tone, chord(&light.channel.knots, light.tone, 0, 4),
                chord(&light.channel.knots, light.tone, KNOTS - 5, KNOTS - 1), &light.channel.tone)
    light.channel.has_field = light.has_field
    light.channel.response[0], light.channel.response[1] = light.response[0], light.response[1]
    for row in range(light.model.spans_down + 3):
        for span in range(light.model.spans_across):
            c = &light.field[row][span]
            light.channel.field[row][0][span] = (c[0] + 4 * c[1] + c[2]) / 6
            light.channel.field[row][1][span] = (c[2] - c[0]) / 2
            light.channel.field[row][2][span] = (c[0] + c[2]) / 2 - c[1]
            light.channel.field[row][3][span] = (c[3] - c[0]) / 6 + (c[1] - c[2]) / 2


cdef bint remove_common_gain(Lighting* light, double steepest) noexcept nogil:
    cdef int64_t count = cell_count(light.grid), i
    cdef int k
    for i in range(count):
        light.spare[0][i] = (
            light.residuals[i] / response_at(light, i) if light.precisions[i] else NAN)
    cdef double gain = cluster_centre(light.spare[0], count)
    if not fabs(gain * light.response[1]) < steepest:
        return isnan(gain)
    for i in range(count):
        light.residuals[i] -= gain * response_at(light, i)
    for k in range(KNOTS):
        light.tone[k] += gain * (light.response[0]
                                 + light.response[1] * light.channel.knots.starts[k + 1])
    return True


cdef public bint start_lighting "eqv_start_lighting"(
    Lighting* light, double zero, bint keeps_knots, double steepest
) noexcept nogil:
    cdef int64_t count = cell_count(light.grid), i
    if not keeps_knots:
        place_knots(light.levels, count, &light.channel.knots)
    for i in range(count):
        if light.precisions[i]:
            light.places[i] = place_of(&light.channel.knots, light.levels[i])
    light.response[1] = 1 / (0.5 - zero)
    light.response[0] = -zero * light.response[1]
    memset(light.tone, 0, sizeof(light.tone))
    light.has_field = False
    cdef bint plausible = remove_common_gain(light, steepest)
    publish(light)
    return plausible


cdef inline double robust_variance(const double* squares, int64_t count) noexcept nogil:
    """From the 35% quantile of χ²(1), which holds until most cells have changed."""
    cdef double variance = sample_quantile(squares, count, 0.35) / 0.206
    return variance if variance > 0.1 else 0.1


cdef void weigh_cells(Lighting* light) noexcept nogil:
    cdef const Grid* grid = light.grid
    cdef int64_t count = cell_count(grid), i
    cdef double* squares = light.spare[0]
    for i in range(count):
        squares[i] = light.residuals[i] ** 2 * light.precisions[i] if light.precisions[i] else NAN
        light.spare[1][i] = squares[i] + light.restless[i]
    light.spread = min(robust_variance(light.spare[1], count), light.most_spread)
    cdef double tolerance = 16 if light.follows_weather else 1
    cdef double unit = 1 / (tolerance * light.spread), agreement
    for i in range(count):
        light.flags[i] = squares[i] * unit > 100
    # A cell that holds part of an object would lead the tone curve towards the whole of it.
    dilate(light.flags, grid, light.flags + count)
    for i in range(count):
        agreement = 0 if light.flags[i] else biweight(squares[i] * unit)
        light.weights[i] = light.precisions[i] * unit * agreement


cdef void add_values_to_tone(Lighting* light, CurveFit* fit) noexcept nogil:
    """With the field's response to the level as two more regressors."""
    cdef double extras[2]
    cdef double* row
    cdef double weight
    cdef Place place
    cdef int64_t i
    cdef int j, k
    for i in range(cell_count(light.grid)):
        weight, place = light.weights[i], light.places[i]
        add_point(fit, place, weight, light.residuals[i])
        if light.has_field and weight:
            extras[0], extras[1] = light.field_values[i], light.field_values[i] * light.levels[i]
            for j in range(2):
                row = fit.normal + (KNOTS + j) * UNKNOWNS
                row[place.below] += weight * extras[j] * (1 - place.along)
                row[place.below + 1] += weight * extras[j] * place.along
                fit.right[KNOTS + j] += weight * extras[j] * light.residuals[i]
                for k in range(j + 1):
                    row[KNOTS + k] += weight * extras[j] * extras[k]


cdef bint find_differences(Lighting* light, int64_t down, int64_t across) noexcept nogil:
    """Of the gain that would explain each cell: robust weights in spare[1], values in spare[2]."""
    cdef int64_t columns = light.grid.columns.count, count = cell_count(light.grid), y, i, other
    cdef double* squares = light.spare[0]
    cdef double* weights = light.spare[1]
    cdef double* values = light.spare[2]
    cdef double here, there
    if down >= light.grid.rows.count or across >= columns:
        return False
    for i in range(count):
        weights[i], values[i], squares[i] = 0, 0, NAN
    for y in range(light.grid.rows.count - down):
        for i in range(y * columns, (y + 1) * columns - across):
            other = i + down * columns + across
            here, there = response_at(light, i), response_at(light, other)
            if here and there:
                values[i] = (light.residuals[other] * here
                             - light.residuals[i] * there) / (here * there)
                here *= here * light.precisions[i]
                there *= there * light.precisions[other]
                weights[i] = here * there / (here + there)
                squares[i] = values[i] * values[i] * weights[i]
    cdef double unit = 1 / robust_variance(squares, count)
    light.local_spread = 1 / unit
    light.most_spread = 1.5 * light.local_spread
    for i in range(count):
        weights[i] *= unit * biweight(squares[i] * unit)
    return True


cdef void add_differences_to_tone(Lighting* light, CurveFit* fit, int64_t lag) noexcept nogil:
    cdef int knots[4]
    cdef double terms[4]
    cdef double weight, unit
    cdef Place place
    cdef int64_t i
    cdef int j, k
    for i in range(cell_count(light.grid)):
        weight = light.spare[1][i]
        if weight:
            for j in range(2):
                place = light.places[i + j * lag]
                unit = (2 * j - 1) / response_at(light, i + j * lag)
                knots[2 * j], knots[2 * j + 1] = place.below, place.below + 1
                terms[2 * j], terms[2 * j + 1] = unit * (1 - place.along), unit * place.along
            for j in range(4):
                fit.right[knots[j]] += weight * terms[j] * light.spare[2][i]
                for k in range(4):
                    fit.normal[knots[j] * UNKNOWNS + knots[k]] += weight * terms[j] * terms[k]


cdef bint fit_tone(Lighting* light, bint by_differences) noexcept nogil:
    """Returns whether the curve moved by much."""
    cdef int64_t count = cell_count(light.grid), lag = clear_lag(&light.grid.columns), i
    cdef const float* starts = light.channel.knots.starts
    cdef double extent = starts[KNOTS] - starts[1]
    cdef CurveFit fit
    cdef double stiffness[KNOTS]
    cdef double pull[UNKNOWNS]
    cdef int k
    memset(&fit, 0, sizeof(fit))
    if not by_differences:
        weigh_cells(light)
        add_values_to_tone(light, &fit)
    elif find_differences(light, 0, lag):
        add_differences_to_tone(light, &fit, lag)
    for k in range(1, KNOTS - 1):  # over the whole range, the slope may change by about 0.2
        stiffness[k] = 50 * extent / (starts[k + 2] - starts[k])
    add_stiffness(&fit, &light.channel.knots, light.tone, stiffness)
    for k in range(UNKNOWNS):
        fit.normal[k * (UNKNOWNS + 1)] += 25 if k >= KNOTS else 10 / (extent * extent)
    pull = fit.right
    if cholesky(fit.normal, UNKNOWNS, UNKNOWNS, 0) < UNKNOWNS:
        return False
    solve_cholesky(fit.normal, UNKNOWNS, UNKNOWNS, fit.right)
    cdef bint moves = dot(pull, fit.right, UNKNOWNS) > 0.02 * count + 40
    if by_differences and not moves:
        return False
    for k in range(KNOTS):
        light.tone[k] += fit.right[k]
    for k in range(2):
        light.response[k] += fit.right[KNOTS + k]
    for i in range(count):
        if light.precisions[i]:
            light.residuals[i] -= value_at(fit.right, light.places[i]) + light.field_values[i] * (
                fit.right[KNOTS] + fit.right[KNOTS + 1] * light.levels[i])
    return moves


cdef inline Basis basis_at(
    const Axis* axis, int64_t length, int spans, int64_t cell, int64_t lag
) noexcept nogil:
    """The splines at a cell; with a lag, those at the cell so much further on less those here."""
    cdef double unit = <double>spans / length
    cdef double position = (axis.first + cell * axis.step + 0.5 * axis.size) * unit
    cdef double further[4]
    cdef Basis basis
    cdef int k, shift
    basis.first, basis.values[4] = spline_basis(position, spans, basis.values), 0
    if lag:
        position += lag * axis.step * unit
        shift = min(spline_basis(position, spans, further) - basis.first, 1)
        for k in range(4):
            basis.values[k] = -basis.values[k]
        for k in range(4):
            basis.values[k + shift] += further[k]
    return basis


cdef struct FieldFit:
    int rows, columns  # of coefficients, with the padding
    double right[SIDE * SIDE]


cdef void add_observations(
    const Lighting* light, FieldFit* fit, const double* weights, const double* values,
    int64_t lag_down, int64_t lag_across
) noexcept nogil:
    """The splines are products, so each row of cells is summed along x first."""
    cdef const Grid* grid = light.grid
    cdef const PairModel* model = light.model
    cdef Basis* columns = light.bases
    cdef double products[SIDE][SUPPORT]
    cdef double moments[SIDE]
    cdef Basis down
    cdef const Basis* across
    cdef double* block
    cdef double weight
    cdef int64_t y, x, i, size = fit.rows * fit.columns
    cdef int j, k, p, q
    for x in range(grid.columns.count - lag_across):
        columns[x] = basis_at(&grid.columns, model.width, model.spans_across, x, lag_across)
    for y in range(grid.rows.count - lag_down):
        memset(products, 0, sizeof(products))
        memset(moments, 0, sizeof(moments))
        for x in range(grid.columns.count - lag_across):
            i, across = y * grid.columns.count + x, columns + x
            for j in range(SUPPORT):
                weight = weights[i] * across.values[j]
                moments[across.first + j] += weight * values[i]
                for k in range(j + 1):
                    products[across.first + j][j - k] += weight * across.values[k]
        down = basis_at(&grid.rows, model.height, model.spans_down, y, lag_down)
        # Unknowns run down the shorter side first, which keeps the band narrow.
        for j in range(fit.columns):
            for p in range(SUPPORT):
                fit.right[j * fit.rows + down.first + p] += moments[j] * down.values[p]
                for k in range(min(j + 1, SUPPORT)):
                    block = (light.normal + (j * fit.rows + down.first + p) * size
                             + (j - k) * fit.rows + down.first)
                    weight = products[j][k] * down.values[p]
                    for q in range(SUPPORT):
                        block[q] += weight * down.values[q]


cdef void add_smoothness(const Lighting* light, FieldFit* fit) noexcept nogil:
    """Enough to carry the field across holes, and to fix the constant that differences leave."""
    cdef int size = fit.rows * fit.columns, i, axis, step, j, k
    cdef double typical = 0, weight, present
    cdef double bend[3]
    bend[0], bend[1], bend[2] = 1, -2, 1
    for i in range(size):
        typical += light.normal[i * (size + 1)] / size
    weight = 1e-4 * typical + 100
    for i in range(size):
        light.normal[i * (size + 1)] += 1e-7 * typical + 1
        for axis in range(2):
            step = fit.rows if axis else 1
            if (i % fit.rows + 2 * (1 - axis) >= fit.rows - 1
                    or i // fit.rows + 2 * axis >= fit.columns - 1):
                continue
            present = 0
            for j in range(3):
                k = i + j * step
                present += bend[j] * light.field[k % fit.rows][k // fit.rows]
            for j in range(3):
                fit.right[i + j * step] -= weight * bend[j] * present
                for k in range(j + 1):
                    light.normal[(i + j * step) * size + i + k * step] += weight * bend[j] * bend[k]


cdef void apply_field(Lighting* light, const FieldFit* fit) noexcept nogil:
    cdef const Grid* grid = light.grid
    cdef Basis* columns = light.bases
    cdef double along[SIDE]
    cdef Basis down
    cdef double value
    cdef int64_t y, x, i
    cdef int j, k
    light.has_field = True
    for j in range(fit.columns):
        for k in range(fit.rows):
            light.field[k][j] += fit.right[j * fit.rows + k]
    for x in range(grid.columns.count):
        columns[x] = basis_at(&grid.columns, light.model.width, light.model.spans_across, x, 0)
    for y in range(grid.rows.count):
        down = basis_at(&grid.rows, light.model.height, light.model.spans_down, y, 0)
        for j in range(fit.columns):
            along[j] = dot(down.values, fit.right + j * fit.rows + down.first, 4)
        for x in range(grid.columns.count):
            i = y * grid.columns.count + x
            value = dot(columns[x].values, along + columns[x].first, 4)
            light.field_values[i] += value
            light.residuals[i] -= value * response_at(light, i)


cdef bint fit_field(Lighting* light, bint by_differences) noexcept nogil:
    """Leaves the field as it is, and returns False, unless the cells call for a change."""
    cdef FieldFit fit
    cdef double pull[SIDE * SIDE]
    cdef double response
    cdef int64_t i, down, across
    fit.rows, fit.columns = light.model.spans_down + 4, light.model.spans_across + 4
    cdef int size = fit.rows * fit.columns, band = SUPPORT * fit.rows
    memset(fit.right, 0, sizeof(fit.right))
    memset(light.normal, 0, size * size * sizeof(double))
    if by_differences:
        for i in range(2):
            down, across = i * clear_lag(&light.grid.rows), (1 - i) * clear_lag(&light.grid.columns)
            if find_differences(light, down, across):
                add_observations(light, &fit, light.spare[1], light.spare[2], down, across)
    else:
        weigh_cells(light)
        for i in range(cell_count(light.grid)):
            response = response_at(light, i)
            light.spare[1][i] = light.weights[i] * response * response
            light.spare[2][i] = light.residuals[i] / response if response else 0
        add_observations(light, &fit, light.spare[1], light.spare[2], 0, 0)
    # Noise alone lowers χ² by about one for each coefficient: more where cells overlap, and much
    # less for differences, whose errors cancel along a smooth field.
    cdef double overlap = (max(<double>light.grid.rows.size / light.grid.rows.step, 1)
                           * max(<double>light.grid.columns.size / light.grid.columns.step, 1))
    cdef double free = (fit.rows - 1) * (fit.columns - 1), one_by_one = 0
    cdef double needed = overlap * (free + 3 * sqrt(2 * free)) * (0.15 if by_differences else 1)
    for i in range(size):  # most frames are spared the solve
        one_by_one += fit.right[i] ** 2 / (light.normal[i * (size + 1)] + 1)
    add_smoothness(light, &fit)
    pull = fit.right
    if one_by_one < needed or cholesky(light.normal, size, band, 0) < size:
        return False
    solve_cholesky(light.normal, size, band, fit.right)
    if not dot(pull, fit.right, size) > needed:
        return False
    apply_field(light, &fit)
    return True


cdef bint settle(Lighting* light, bint by_differences) noexcept nogil:
    cdef bint moved = False, moves
    cdef int _
    for _ in range(6):
        moves = light.fits_tone and fit_tone(light, by_differences)
        moves |= fit_field(light, by_differences)
        if not moves:
            break
        moved = True
        light.most_spread *= 1.3
        if by_differences:
            remove_common_gain(light, 2)
    return moved


cdef bint is_unsettled(const Lighting* light) noexcept nogil:
    """Whether the cells that hold no plain object still disagree by more than noise would."""
    cdef int64_t count = cell_count(light.grid), i
    cdef double bar = min(max(1.8 * light.local_spread, 8), 13)
    if light.spread < bar:
        return False
    for i in range(count):
        light.spare[0][i] = (
            light.residuals[i] ** 2 * light.precisions[i] + light.restless[i]
            if light.precisions[i] and not light.flags[i] else NAN)
    return robust_variance(light.spare[0], count) > bar


cdef public bint refine_lighting "eqv_refine_lighting"(
    Lighting* light, bint from_afar
) noexcept nogil:
    cdef bint moved = from_afar and settle(light, True)
    moved |= settle(light, False)
    light.most_spread = INFINITY
    weigh_cells(light)
    if light.may_follow_weather and not light.follows_weather and is_unsettled(light):
        light.follows_weather = True
        moved |= settle(light, False)
        weigh_cells(light)
    publish(light)
    return moved
