/* A classifier of images with an input and room for its output, for the programs that time it. */
#pragma once

#include <mxnet/c_predict_api.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  PredictorHandle predictor;
  float *pixels, *scores;
  uint32_t num_pixels, num_scores;
} Model;

static void Check(int status) {
  if (status == 0) return;
  fprintf(stderr, "%s\n", MXGetLastError());
  exit(1);
}

static char* Contents(const char* path, long* size) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) perror(path), exit(1);
  fseek(file, 0, SEEK_END);
  *size = ftell(file);
  rewind(file);
  char* bytes = calloc(*size + 1, 1);
  *size = (long)fread(bytes, 1, *size, file);
  fclose(file);
  return bytes;
}

/* `sizes` has the channels, height and width, as texts. */
static Model LoadModel(const char* symbol_path, const char* params_path, int batch, char** sizes) {
  long size = 0;
  const char* json = Contents(symbol_path, &size);
  const char* params = Contents(params_path, &size);
  const char* keys[] = {"data"};
  const uint32_t starts[] = {0, 4};
  const uint32_t shape[] = {batch, atoi(sizes[0]), atoi(sizes[1]), atoi(sizes[2])};
  uint32_t rank = 0, *output_shape = NULL;
  Model model = {.num_pixels = shape[0] * shape[1] * shape[2] * shape[3]};
  Check(MXPredCreate(json, params, (int)size, 1, 0, 1, keys, starts, shape, &model.predictor));
  Check(MXPredGetOutputShape(model.predictor, 0, &output_shape, &rank));
  model.num_scores = shape[0] * output_shape[rank - 1];
  model.pixels = malloc(sizeof(float) * model.num_pixels);
  model.scores = malloc(sizeof(float) * model.num_scores);
  for (uint32_t i = 0; i < model.num_pixels; ++i) model.pixels[i] = (float)(i % 17) / 17;
  return model;
}

static void Predict(const Model* model) {
  Check(MXPredSetInput(model->predictor, "data", model->pixels, model->num_pixels));
  Check(MXPredForward(model->predictor));
  Check(MXPredGetOutput(model->predictor, 0, model->scores, model->num_scores));
}
