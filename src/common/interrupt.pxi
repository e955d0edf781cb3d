# Lets long loops without the GIL notice Ctrl-C and report progress.

from cpython.exc cimport PyErr_CheckSignals

cdef enum:
    STEPS_PER_POLL = 1 << 23  # about 20 ms


cdef struct Interrupt:
    void* monitor  # called with the progress since its last call; it raises to stop the work
    Py_ssize_t n_steps
    double progress


cdef inline Interrupt start_interrupt(object monitor) noexcept:
    return Interrupt(<void*>monitor, 0, 0.0)


cdef int report(Interrupt* interrupt) except -1 with gil:
    PyErr_CheckSignals()
    (<object>interrupt.monitor)(interrupt.progress)
    interrupt.n_steps = 0
    interrupt.progress = 0
    return 0


cdef inline int poll(Interrupt* interrupt, Py_ssize_t n_steps) except -1 nogil:
    interrupt.n_steps += n_steps
    if interrupt.n_steps >= STEPS_PER_POLL:
        report(interrupt)
    return 0
