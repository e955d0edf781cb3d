# Estimates a subset's gain as levels join or leave it, in time proportional to their cells.
#
# A gain is a sum over the components, so a level changes only the terms of those that it holds. An
# estimate is never too low by more than rounding in `gain_of`, and `offer` still decides.

from libc.math cimport INFINITY, fabs, log


cdef struct RunningGain:
    # It goes with the sums in `levels.left`. With t for a component's total and l for its left sum:
    double mass
    double terms  # Σ l², or Σ l ln l + (t − l) ln(t − l) − t ln t
    double linear  # Σ l × t, or Σ l
    double whole  # `linear` when all levels are on the left
    double noise  # in logarithmic `terms`


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0


cdef RunningGain start_running_gain(const Search* search, Levels* levels) noexcept nogil:
    """For the sums in `levels.left`. Each logarithmic term is kept in `levels.terms`."""
    cdef RunningGain running = RunningGain(levels.left[0], 0, 0, 0, 0)
    cdef double left, total, term
    cdef Py_ssize_t k
    for k in range(1, search.targets.width + 1):
        left, total = levels.left[k], search.total[k]
        if search.targets.measure == QUADRATIC:
            running.terms += left * left
            running.linear += left * total
            running.whole += total * total
        else:
            term = x_log_x(total)
            levels.terms[k] = x_log_x(left) + x_log_x(total - left) if left else term
            running.terms += levels.terms[k] - term
            running.linear += left
            running.whole += total
            running.noise += 10 * ROUNDING * (fabs(term) + total)
    return running


cdef inline RunningGain move_level(
    const Search* search, Levels* levels, RunningGain running, Py_ssize_t level, double sign,
    bint is_kept,
) noexcept nogil:
    """After a level joins the left (1) or leaves it (−1). Unless `is_kept`, the sums stay."""
    cdef bint is_quadratic = search.targets.measure == QUADRATIC
    cdef const double* total = search.total
    cdef double* left = levels.left
    cdef double amount, after, term
    cdef Py_ssize_t i, k
    running.mass += sign * level_sums(levels, level)[0]
    for i in range(levels.first_cells[level], levels.first_cells[level + 1]):
        k, amount = levels.cells[i].component, sign * levels.cells[i].amount
        after = left[k] + amount
        if is_quadratic:
            running.terms += amount * (left[k] + after)
            running.linear += amount * total[k]
        else:
            term = x_log_x(after) + x_log_x(total[k] - after)
            running.terms += term - levels.terms[k]
            running.linear += amount
            if is_kept:
                levels.terms[k] = term
        if is_kept:
            left[k] = after
    if is_kept:
        left[0] = running.mass
    return running


cdef inline double estimate_gain(const Search* search, RunningGain running) noexcept nogil:
    cdef double squares, total_mass = search.total[0], right_mass = total_mass - running.mass
    cdef double share = running.mass / total_mass
    if search.has_negligible_rows:
        return INFINITY
    if running.mass <= 0 or right_mass <= 0:
        return 0
    if search.targets.measure == QUADRATIC:
        squares = (1 + ROUNDING) * (running.terms + share * share * running.whole)
        return search.targets.scale * (squares - 2 * share * running.linear) / (share * right_mass)
    return search.targets.scale * (
        running.terms + running.noise - running.linear * log(share)
        - (running.whole - running.linear) * log(right_mass / total_mass)
    )
