/* A C program that runs a saved model, with no Python anywhere. */
#include <math.h>
#include <mxnet/c_predict_api.h>
#include <stdlib.h>

#include "c_support.h"

static const char kSymbol[] =
    "{\"nodes\": ["
    "{\"op\": \"null\", \"name\": \"data\", \"inputs\": []},"
    "{\"op\": \"null\", \"name\": \"fc_weight\", \"inputs\": []},"
    "{\"op\": \"FullyConnected\", \"name\": \"fc\", \"inputs\": [[0, 0, 0], [1, 0, 0]],"
    " \"attrs\": {\"num_hidden\": \"2\", \"no_bias\": \"True\"}},"
    "{\"op\": \"null\", \"name\": \"softmax_label\", \"inputs\": []},"
    "{\"op\": \"SoftmaxOutput\", \"name\": \"softmax\", \"inputs\": [[2, 0, 0], [3, 0, 0]]}],"
    "\"arg_nodes\": [0, 1, 3], \"heads\": [[4, 0, 0]],"
    "\"attrs\": {\"mxnet_version\": [\"int\", 10901]}}";

static const float kWeight[2][3] = {{1, 2, 3}, {-1, 0, 2}};
static const float kData[2][3] = {{1, 0, 0}, {0, 1, -1}};
static const float kScores[2][2] = {{1, -1}, {-1, -2}};

static char params[256];
static int params_size = 0;

static void Append(const void* bytes, size_t size) {
  memcpy(params + params_size, bytes, size);
  params_size += (int)size;
}

/* A .params file with the one weight. */
static void WriteParams(void) {
  const uint64_t list[] = {0x112, 0, 1};         /* The format, and the number of arrays. */
  const uint32_t record[] = {0xF993FAC9U, 0, 2}; /* Revision 2, dense, two axes. */
  const uint64_t sizes[] = {2, 3};
  const uint32_t place[] = {1, 0, 0}; /* cpu(0), float32. */
  const char name[] = "arg:fc_weight";
  const uint64_t names[] = {1, sizeof name - 1};
  Append(list, sizeof list);
  Append(record, sizeof record);
  Append(sizes, sizeof sizes);
  Append(place, sizeof place);
  Append(kWeight, sizeof kWeight);
  Append(names, sizeof names);
  Append(name, sizeof name - 1);
}

static const char* input_keys[] = {"data"};
static const uint32_t kStarts[] = {0, 2};
static const uint32_t kTwoRows[] = {2, 3};

static int Create(const char* symbol, int size, const uint32_t* shape, PredictorHandle* out) {
  return MXPredCreate(symbol, params, size, 1, 0, 1, input_keys, kStarts, shape, out);
}

static int IsProbabilityOfRow(const float* output, int row) {
  const double first = 1 / (1 + exp((double)kScores[row][1] - kScores[row][0]));
  return fabs(output[0] - first) < 1e-6 && fabs(output[1] - (1 - first)) < 1e-6;
}

static void TestPrediction(void) {
  PredictorHandle predictor = NULL;
  PredictorHandle single = NULL;
  const uint32_t one_row[] = {1, 3};
  uint32_t* shape = NULL;
  uint32_t rank = 0;
  float output[4] = {0};
  CHECK(Create(kSymbol, params_size, kTwoRows, &predictor) == 0);
  CHECK(MXPredGetOutputShape(predictor, 0, &shape, &rank) == 0 && rank == 2 && shape[0] == 2 &&
        shape[1] == 2);
  CHECK_FAILS(MXPredGetOutput(predictor, 0, output, 4), "MXPredForward");
  CHECK(MXPredSetInput(predictor, "data", kData[0], 6) == 0);
  CHECK(MXPredForward(predictor) == 0);
  CHECK(MXPredGetOutput(predictor, 0, output, 4) == 0);
  CHECK(IsProbabilityOfRow(output, 0) && IsProbabilityOfRow(output + 2, 1));

  CHECK_FAILS(MXPredSetInput(predictor, "data", kData[0], 5), "6 elements, not 5");
  CHECK_FAILS(MXPredSetInput(predictor, "image", kData[0], 6), "'image'");
  CHECK_FAILS(MXPredGetOutput(predictor, 0, output, 3), "4 elements, not 3");
  CHECK_FAILS(MXPredGetOutput(predictor, 1, output, 4), "no output 1");

  /* A reshaped predictor outlives the one that it came from. */
  CHECK(MXPredReshape(1, input_keys, kStarts, one_row, predictor, &single) == 0);
  CHECK(MXPredFree(predictor) == 0);
  CHECK(MXPredSetInput(single, "data", kData[1], 3) == 0);
  CHECK(MXPredForward(single) == 0);
  CHECK(MXPredGetOutput(single, 0, output, 2) == 0 && IsProbabilityOfRow(output, 1));
  CHECK(MXPredFree(single) == 0);
}

static void TestInnerOutput(void) {
  const char* output_keys[] = {"fc"};
  PredictorHandle predictor = NULL;
  float output[4] = {0};
  CHECK(MXPredCreatePartialOut(kSymbol, params, params_size, 1, 0, 1, input_keys, kStarts, kTwoRows,
                               1, output_keys, &predictor) == 0);
  CHECK(MXPredSetInput(predictor, "data", kData[0], 6) == 0);
  CHECK(MXPredForward(predictor) == 0);
  CHECK(MXPredGetOutput(predictor, 0, output, 4) == 0);
  for (int i = 0; i < 4; ++i) CHECK(output[i] == kScores[i / 2][i % 2]);
  CHECK(MXPredFree(predictor) == 0);
}

static void TestInputThatTheOutputDoesNotNeed(void) {
  const char* names[] = {"data", "softmax_label"};
  const uint32_t starts[] = {0, 2, 3};
  const uint32_t sizes[] = {2, 3, 2, 1, 3, 1};
  const char* output_keys[] = {"fc_output"};
  PredictorHandle predictor = NULL;
  PredictorHandle single = NULL;
  float output[2] = {0};
  CHECK(MXPredCreatePartialOut(kSymbol, params, params_size, 1, 0, 2, names, starts, sizes, 1,
                               output_keys, &predictor) == 0);
  CHECK(MXPredSetInput(predictor, "softmax_label", kData[0], 2) == 0);
  CHECK(MXPredReshape(2, names, starts, sizes + 3, predictor, &single) == 0);
  CHECK_FAILS(MXPredSetInput(single, "softmax_label", kData[0], 2), "1 elements, not 2");
  CHECK(MXPredSetInput(single, "data", kData[1], 3) == 0);
  CHECK(MXPredForward(single) == 0);
  CHECK(MXPredGetOutput(single, 0, output, 2) == 0);
  CHECK(output[0] == kScores[1][0] && output[1] == kScores[1][1]);
  CHECK(MXPredFree(single) == 0 && MXPredFree(predictor) == 0);
}

static void TestShapeThatDependsOnValues(void) {
  const char symbol[] =
      "{\"nodes\": [{\"op\": \"null\", \"name\": \"data\", \"inputs\": []},"
      "{\"op\": \"_contrib_boolean_mask\", \"name\": \"nonzero\","
      " \"inputs\": [[0, 0, 0], [0, 0, 0]]}], \"arg_nodes\": [0], \"heads\": [[1, 0, 0]]}";
  const uint32_t starts[] = {0, 1};
  const uint32_t length = 3;
  PredictorHandle predictor = NULL;
  uint32_t* shape = NULL;
  uint32_t rank = 0;
  float output[2] = {0};
  CHECK(MXPredCreate(symbol, params, params_size, 1, 0, 1, input_keys, starts, &length,
                     &predictor) == 0);
  CHECK(MXPredSetInput(predictor, "data", kData[1], 3) == 0);
  CHECK(MXPredForward(predictor) == 0);
  CHECK(MXPredGetOutputShape(predictor, 0, &shape, &rank) == 0 && rank == 1 && shape[0] == 2);
  CHECK(MXPredGetOutput(predictor, 0, output, 2) == 0 && output[0] == 1 && output[1] == -1);
  CHECK(MXPredFree(predictor) == 0);
}

static void TestOwnTypes(void) {
  const char* names[] = {"data", "fc_weight"};
  const int dtypes[] = {MX_DTYPE_FLOAT64, MX_DTYPE_FLOAT64};
  const double data[] = {1, 0, 0, 0, 1, -1};
  double output[4] = {0};
  PredictorHandle predictor = NULL;
  int dtype = 0;
  int steps_left = 1;
  OK(MXPredCreateEx(kSymbol, params, params_size, 1, 0, 1, input_keys, kStarts, kTwoRows, 2, names,
                    dtypes, &predictor));
  CHECK(MXPredGetOutputType(predictor, 0, &dtype) == 0 && dtype == MX_DTYPE_FLOAT64);
  OK(MXPredSetInput(predictor, "data", (const float*)data, 6));
  CHECK(MXPredPartialForward(predictor, 0, &steps_left) == 0 && steps_left == 0);
  OK(MXPredGetOutput(predictor, 0, (float*)output, 4));
  CHECK(fabs(output[0] - 1 / (1 + exp(-2))) < 1e-12);
  OK(MXPredFree(predictor));
  CHECK_FAILS(MXPredForward(predictor), "has been freed");
}

static void TestRefusals(void) {
  const uint32_t too_wide[] = {2, 4};
  PredictorHandle predictor = NULL;
  CHECK_FAILS(Create(NULL, params_size, kTwoRows, &predictor), "symbol_json_str is null");
  CHECK_FAILS(Create("{\"nodes\": [", params_size, kTwoRows, &predictor), "not valid JSON");
  CHECK_FAILS(Create(kSymbol, 0, kTwoRows, &predictor), "lack 'fc_weight'");
  CHECK_FAILS(Create(kSymbol, params_size, too_wide, &predictor), "FullyConnected 'fc'");
  for (int size = 1; size < params_size; ++size)
    CHECK_FAILS(Create(kSymbol, size, kTwoRows, &predictor), "the parameters");
  CHECK(predictor == NULL);
  CHECK_FAILS(MXPredForward(NULL), "null");
}

/* As the destructor of a static object would, after the thread's own variables have gone. */
static void TestAtExit(void) {
  TestPrediction();
  TestRefusals();
  fflush(stdout);
  if (failures > 0) _Exit(1);
}

int main(void) {
  atexit(TestAtExit);
  WriteParams();
  TestPrediction();
  TestInnerOutput();
  TestInputThatTheOutputDoesNotNeed();
  TestShapeThatDependsOnValues();
  TestOwnTypes();
  TestRefusals();
  return failures == 0 ? 0 : 1;
}
