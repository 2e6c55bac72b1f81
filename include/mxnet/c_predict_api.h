/* Runs exported models from C, without Python. Link with -lmxnet.
 *
 * Functions return 0, or -1 after an error, which MXGetLastError then describes. A predictor may
 * be used by one thread at a time; different predictors may be used at once.
 */
#ifndef MXNET_C_PREDICT_API_H_
#define MXNET_C_PREDICT_API_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t mx_uint;
typedef float mx_float;
typedef void* PredictorHandle;

/* The calling thread's last error. The text lasts until its next one. */
const char* MXGetLastError(void);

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
 */
int MXPredCreatePartialOut(const char* symbol_json_str, const void* param_bytes, int param_size,
                           int dev_type, int dev_id, uint32_t num_input_nodes,
                           const char** input_keys, const uint32_t* input_shape_indptr,
                           const uint32_t* input_shape_data, uint32_t num_output_nodes,
                           const char** output_keys, PredictorHandle* out);

/* Makes a predictor for other input shapes, which shares the weights. Both need MXPredFree. */
int MXPredReshape(uint32_t num_input_nodes, const char** input_keys,
                  const uint32_t* input_shape_indptr, const uint32_t* input_shape_data,
                  PredictorHandle handle, PredictorHandle* out);

/* The sizes last as long as the predictor. */
int MXPredGetOutputShape(PredictorHandle handle, uint32_t index, uint32_t** shape_data,
                         uint32_t* shape_ndim);

/* `size` counts elements. They are converted to the input's type. */
int MXPredSetInput(PredictorHandle handle, const char* key, const float* data, uint32_t size);

int MXPredForward(PredictorHandle handle);

/* Waits for the output and converts it to float. `size` counts elements. */
int MXPredGetOutput(PredictorHandle handle, uint32_t index, float* data, uint32_t size);

int MXPredFree(PredictorHandle handle);

#ifdef __cplusplus
}
#endif

#endif /* MXNET_C_PREDICT_API_H_ */
