/* Runs exported models from C, without Python. Link with -lmxnet.
 *
 * Functions return 0, or -1 after an error, which MXGetLastError then describes; c_api/base.h has
 * the other rules. A predictor serves one thread at a time, and different ones may be used at once.
 */
#ifndef MXNET_C_PREDICT_API_H_
#define MXNET_C_PREDICT_API_H_

#include <mxnet/c_api/base.h>

MX_BEGIN_C

typedef void* PredictorHandle;

/* Takes the contents of a symbol file and of a .params file. `dev_type` is 1 for the CPU and 2 for
 * a GPU. The sizes of input i are input_shape_data[input_shape_indptr[i]] up to, but without,
 * input_shape_data[input_shape_indptr[i + 1]].
 *
 * Every other input must be in the file, except for labels, which are 0. */
int MXPredCreate(const char* symbol_json_str, const void* param_bytes, int param_size, int dev_type,
                 int dev_id, uint32_t num_input_nodes, const char** input_keys,
                 const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                 PredictorHandle* out);

/* The same, with the outputs of the nodes named in `output_keys` in the place of the model's own.
 * A key may also name one output in full, as "split0_output1" does. Inputs that these outputs do
 * not depend on may be given and set, or be left out. */
int MXPredCreatePartialOut(const char* symbol_json_str, const void* param_bytes, int param_size,
                           int dev_type, int dev_id, uint32_t num_input_nodes,
                           const char** input_keys, const uint32_t* input_shape_indptr,
                           const uint32_t* input_shape_data, uint32_t num_output_nodes,
                           const char** output_keys, PredictorHandle* out);

/* The same, with the types of some inputs; a weight among them is converted. The `data` of
 * MXPredSetInput and MXPredGetOutput then has the type of that input or output, not float. */
int MXPredCreateEx(const char* symbol_json_str, const void* param_bytes, int param_size,
                   int dev_type, int dev_id, uint32_t num_input_nodes, const char** input_keys,
                   const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                   uint32_t num_dtypes, const char** dtype_names, const int* dtypes,
                   PredictorHandle* out);

/* Fills `out` with `count` predictors, which share their weights and compiled programs. */
int MXPredCreateMultiThread(const char* symbol_json_str, const void* param_bytes, int param_size,
                            int dev_type, int dev_id, uint32_t num_input_nodes,
                            const char** input_keys, const uint32_t* input_shape_indptr,
                            const uint32_t* input_shape_data, int count, PredictorHandle* out);

/* Makes a predictor for other input shapes, which shares the weights. Both need MXPredFree. */
int MXPredReshape(uint32_t num_input_nodes, const char** input_keys,
                  const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                  PredictorHandle handle, PredictorHandle* out);

/* The sizes last as long as the predictor. */
int MXPredGetOutputShape(PredictorHandle handle, uint32_t index, uint32_t** shape_data,
                         uint32_t* shape_ndim);

int MXPredGetOutputType(PredictorHandle handle, uint32_t index, int* dtype);

/* `size` counts elements. They are converted to the input's type. */
int MXPredSetInput(PredictorHandle handle, const char* key, const float* data, uint32_t size);

int MXPredForward(PredictorHandle handle);
/* A model is compiled as a whole, so step 0 is all of it and no steps are left. */
int MXPredPartialForward(PredictorHandle handle, int step, int* steps_left);

/* Waits for the output and converts it to float. `size` counts elements. */
int MXPredGetOutput(PredictorHandle handle, uint32_t index, float* data, uint32_t size);

int MXPredFree(PredictorHandle handle);

/* As MXExecutorSetMonitorCallbackEX. The callback frees the array with MXNDArrayFree. */
typedef void (*PredMonitorCallback)(const char* name, NDArrayHandle array, void* context);
int MXPredSetMonitorCallback(PredictorHandle handle, PredMonitorCallback callback, void* context,
                             bool inputs_too);

/* ---- The arrays of a .params or .nd file, such as a mean image, as float */

typedef void* NDListHandle;

int MXNDListCreate(const char* bytes, int size, NDListHandle* out, uint32_t* count);
/* All of it lasts as long as the list. The name is empty if the file has none. */
int MXNDListGet(NDListHandle list, uint32_t index, const char** name, const float** data,
                const uint32_t** shape, uint32_t* ndim);
int MXNDListFree(NDListHandle list);

MX_END_C

#endif /* MXNET_C_PREDICT_API_H_ */
