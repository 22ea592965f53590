/* The kernels as the Python module radcarve.runtime._kernels. Every buffer's size is checked against the others'. */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include "kernels.h"

typedef enum { DONE, MISFIT, NO_MEMORY } Outcome;

static PyObject *finish(Outcome outcome, Py_buffer *buffers, int count) {
    while (count--) PyBuffer_Release(buffers + count);
    if (outcome == MISFIT) return PyErr_Format(PyExc_ValueError, "the sizes of the arrays do not fit together");
    if (outcome == NO_MEMORY) return PyErr_NoMemory();
    return Py_BuildValue("");
}

static bool holds(Py_buffer buffer, ptrdiff_t words) { return buffer.len == 4 * words; }

static PyObject *float_layer(PyObject *self, PyObject *args) {
    enum { X, Y, WEIGHTS, BIAS, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t inputs, outputs;
    int threads;
    if (!PyArg_ParseTuple(args, "y*w*inny*y*", b + X, b + Y, &threads, &inputs, &outputs, b + WEIGHTS, b + BIAS))
        return NULL;
    if (inputs < 1 || outputs < 1 || threads < 1) return finish(MISFIT, b, COUNT);
    const ptrdiff_t rows = b[X].len / 4 / inputs, room = padded(outputs, PANEL);
    if (!(holds(b[X], rows * inputs) && holds(b[Y], rows * outputs) && holds(b[WEIGHTS], room * inputs) &&
          holds(b[BIAS], room)))
        return finish(MISFIT, b, COUNT);
    const Product product = {FLOATS, rows, inputs, outputs, b[X].buf, b[WEIGHTS].buf, b[BIAS].buf, b[Y].buf};
    PyThreadState *python = PyEval_SaveThread();
#pragma omp parallel num_threads(threads)
    multiply_together(&product);
    PyEval_RestoreThread(python);
    return finish(DONE, b, COUNT);
}

static PyObject *int8_layer(PyObject *self, PyObject *args) {
    enum { X, Y, WEIGHTS, BIAS, SCALES, MEAN, SIGNS, WIDE, WIDE_WEIGHTS, COUNT };
    Py_buffer b[COUNT];
    Int8Layer l;
    int threads;
    if (!PyArg_ParseTuple(args, "y*w*inny*y*y*y*y*y*y*ff", b + X, b + Y, &threads, &l.inputs, &l.outputs, b + WEIGHTS,
                          b + BIAS, b + SCALES, b + MEAN, b + SIGNS, b + WIDE, b + WIDE_WEIGHTS, &l.largest,
                          &l.longest))
        return NULL;
    if (l.inputs < 1 || l.outputs < 1 || threads < 1) return finish(MISFIT, b, COUNT);
    l.weights = b[WEIGHTS].buf, l.bias = b[BIAS].buf, l.scales = b[SCALES].buf, l.mean = b[MEAN].buf;
    l.signs = b[SIGNS].buf, l.wide = b[WIDE].buf, l.wide_count = b[WIDE].len / 8, l.wide_weights = b[WIDE_WEIGHTS].buf;
    const ptrdiff_t rows = b[X].len / 4 / l.inputs, room = padded(l.outputs, PANEL);
    bool fits = holds(b[X], rows * l.inputs) && holds(b[Y], rows * l.outputs) && holds(b[BIAS], room) &&
                holds(b[WEIGHTS], room * padded(l.inputs, BLOCK) / 4) && holds(b[SCALES], room) &&
                holds(b[MEAN], l.inputs) && holds(b[SIGNS], l.inputs) && holds(b[WIDE_WEIGHTS], room * l.wide_count);
    for (ptrdiff_t at = 0; at < l.wide_count; at++) fits &= 0 <= l.wide[at] && l.wide[at] < l.inputs;
    if (!fits) return finish(MISFIT, b, COUNT);
    PyThreadState *python = PyEval_SaveThread();
    const bool done = apply_int8(&l, rows, b[X].buf, b[Y].buf, threads);
    PyEval_RestoreThread(python);
    return finish(done ? DONE : NO_MEMORY, b, COUNT);
}

static PyObject *attention(PyObject *self, PyObject *args) {
    enum { QUERIES, KEYS, VALUES, MIXED, COUNT };
    Py_buffer b[COUNT];
    Py_ssize_t tokens, heads, width;
    float scale;
    int threads, rounded;
    if (!PyArg_ParseTuple(args, "y*y*y*w*i(nnn)fp", b + QUERIES, b + KEYS, b + VALUES, b + MIXED, &threads, &tokens,
                          &heads, &width, &scale, &rounded))
        return NULL;
    bool fits = tokens > 0 && heads > 0 && width > 0 && width <= WIDEST_HEAD && threads > 0;
    for (int at = 0; at < COUNT; at++) fits &= holds(b[at], tokens * heads * width);
    if (!fits) return finish(MISFIT, b, COUNT);
    PyThreadState *python = PyEval_SaveThread();
    const bool done = attend(rounded ? SHORTS : FLOATS, tokens, heads, width, scale, b[QUERIES].buf, b[KEYS].buf,
                             b[VALUES].buf, b[MIXED].buf, threads);
    PyEval_RestoreThread(python);
    return finish(done ? DONE : NO_MEMORY, b, COUNT);
}

static PyObject *step_attention(PyObject *self, PyObject *args) {
    enum { PROJECTED, PAST, ANCESTRY, MIXED, COUNT };
    Py_buffer b[COUNT];
    Step s;
    int threads;
    if (!PyArg_ParseTuple(args, "y*w*y*w*i(nnnnnn)", b + PROJECTED, b + PAST, b + ANCESTRY, b + MIXED, &threads,
                          &s.units, &s.texts, &s.heads, &s.width, &s.entries, &s.room))
        return NULL;
    const ptrdiff_t texts = s.units * s.texts, all = s.heads * s.width;
    if (!(s.units > 0 && s.texts > 0 && s.heads > 0 && s.width > 0 && s.texts <= s.entries && s.entries <= s.room &&
          threads > 0 && holds(b[PROJECTED], 3 * texts * all) && holds(b[PAST], 2 * s.units * s.room * all) &&
          b[ANCESTRY].len == texts * s.entries && holds(b[MIXED], texts * all)))
        return finish(MISFIT, b, COUNT);
    PyThreadState *python = PyEval_SaveThread();
    const bool done = attend_in_step(&s, b[PROJECTED].buf, b[PAST].buf, b[ANCESTRY].buf, b[MIXED].buf, threads);
    PyEval_RestoreThread(python);
    return finish(done ? DONE : NO_MEMORY, b, COUNT);
}

static PyObject *gelu_in_place(PyObject *self, PyObject *args) {
    Py_buffer x;
    int threads;
    if (!PyArg_ParseTuple(args, "w*i", &x, &threads)) return NULL;
    if (threads < 1) return finish(MISFIT, &x, 1);
    PyThreadState *python = PyEval_SaveThread();
    gelu(x.buf, x.len / 4, threads);
    PyEval_RestoreThread(python);
    return finish(DONE, &x, 1);
}

static PyMethodDef methods[] = {
    {"float_layer", float_layer, METH_VARARGS, "(x, y, threads, inputs, outputs, weights, bias)"},
    {"int8_layer", int8_layer, METH_VARARGS,
     "(x, y, threads, inputs, outputs, weights, bias, scales, mean, signs, wide, wide_weights, largest, longest)"},
    {"attention", attention, METH_VARARGS, "(queries, keys, values, mixed, threads, shape, scale, rounded)"},
    {"step_attention", step_attention, METH_VARARGS, "(projected, past, ancestry, mixed, threads, shape)"},
    {"gelu", gelu_in_place, METH_VARARGS, "(x, threads)"},
    {NULL},
};

PyMODINIT_FUNC PyInit__kernels(void) {
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_kernels", NULL, 0, methods};
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return PyErr_Format(PyExc_ImportError, "this CPU lacks AVX2");
    return PyModule_Create(&module);
}
