# Lets long loops without the GIL notice Ctrl-C and report progress.

from cpython.exc cimport PyErr_CheckSignals

cdef enum:
    STEPS_PER_BEAT = 1 << 23  # about 20 ms


cdef struct Pulse:
    void* monitor  # called with the progress since its last call; it raises to stop the work
    Py_ssize_t n_steps
    double progress


cdef inline Pulse start_pulse(object monitor) noexcept:
    return Pulse(<void*>monitor, 0, 0.0)


cdef int report(Pulse* pulse) except -1 with gil:
    PyErr_CheckSignals()
    (<object>pulse.monitor)(pulse.progress)
    pulse.n_steps = 0
    pulse.progress = 0
    return 0


cdef inline int beat(Pulse* pulse, Py_ssize_t n_steps) except -1 nogil:
    pulse.n_steps += n_steps
    if pulse.n_steps >= STEPS_PER_BEAT:
        report(pulse)
    return 0
