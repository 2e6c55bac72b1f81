/* The C API's functions that take a handle by value, with the handle as the number that it is.
 * Go's collector would take it for an address if it were ever held as a pointer. */
#pragma once

#include <mxnet/c_api.h>
#include <mxnet/c_predict_api.h>
#include <stdlib.h>

typedef uintptr_t handle;
typedef const char* text;

/* Defines GoNAME, whose first parameter is a handle. */
#define FIRST(...) (handle self, ##__VA_ARGS__)
#define WRAP(name, parameters, ...) \
  static inline int Go##name FIRST parameters { return name((void*)self, ##__VA_ARGS__); }

/* clang-format off */
WRAP(MXNDArrayFree, ())
WRAP(MXNDArrayDetach, (void** out), out)
WRAP(MXNDArrayGetGrad, (void** out), out)
WRAP(MXNDArrayGetShapeEx64, (int* rank, const int64_t** sizes), rank, sizes)
WRAP(MXNDArrayGetDType, (int* dtype), dtype)
WRAP(MXNDArrayGetStorageType, (int* storage), storage)
WRAP(MXNDArrayGetContext, (int* kind, int* id), kind, id)
WRAP(MXNDArraySlice64, (int64_t begin, int64_t end, void** out), begin, end, out)
WRAP(MXNDArraySyncCopyFromCPU, (const void* data, size_t size), data, size)
WRAP(MXNDArraySyncCopyToCPU, (void* data, size_t size), data, size)
WRAP(MXNDArrayWaitToRead, ())

WRAP(MXImperativeInvoke,
     (int num_inputs, void** inputs, int* num_outputs, void*** outputs, void** given, int count,
      text* keys, text* values),
     num_inputs, inputs, num_outputs, (*outputs = given, outputs), count, keys, values)

WRAP(MXSymbolFree, ())
WRAP(MXSymbolCreateAtomicSymbol, (uint32_t count, text* keys, text* values, void** out),
     count, keys, values, out)
WRAP(MXSymbolCompose, (text name, uint32_t count, text* keys, void** inputs),
     name, count, keys, inputs)
WRAP(MXSymbolSaveToFile, (text path), path)
WRAP(MXSymbolSaveToJSON, (text* json), json)
WRAP(MXSymbolListArguments, (uint32_t* count, text** names), count, names)
WRAP(MXSymbolListAuxiliaryStates, (uint32_t* count, text** names), count, names)
WRAP(MXSymbolListOutputs, (uint32_t* count, text** names), count, names)
WRAP(MXSymbolGetOutput, (uint32_t index, void** out), index, out)
WRAP(MXSymbolGetInternals, (void** out), out)

typedef struct { size_t count; const int* ranks; const int64_t** sizes; } shape_list;
WRAP(MXSymbolInferShapeEx64,
     (uint32_t count, text* keys, const int64_t* starts, const int64_t* sizes, shape_list* to,
      int* complete),
     count, keys, starts, sizes, &to[0].count, &to[0].ranks, &to[0].sizes, &to[1].count,
     &to[1].ranks, &to[1].sizes, &to[2].count, &to[2].ranks, &to[2].sizes, complete)

WRAP(MXExecutorFree, ())
WRAP(MXExecutorBind,
     (int kind, int id, uint32_t count, void** arguments, void** gradients, uint32_t* requests,
      uint32_t num_states, void** states, void** out),
     kind, id, count, arguments, gradients, requests, num_states, states, out)
WRAP(MXExecutorForward, (int is_training), is_training)
WRAP(MXExecutorOutputs, (uint32_t* count, void*** outputs), count, outputs)
WRAP(MXExecutorBackward, (uint32_t count, void** heads), count, heads)

WRAP(MXPredFree, ())
WRAP(MXPredSetInput, (text name, const float* data, uint32_t size), name, data, size)
WRAP(MXPredForward, ())
WRAP(MXPredGetOutputShape, (uint32_t index, uint32_t** sizes, uint32_t* rank), index, sizes, rank)
WRAP(MXPredGetOutput, (uint32_t index, float* data, uint32_t size), index, data, size)
/* clang-format on */

static inline int GoMXPredReshape(handle self, uint32_t count, text* keys, const uint32_t* starts,
                                  const uint32_t* sizes, void** out) {
  return MXPredReshape(count, keys, starts, sizes, (void*)self, out);
}
