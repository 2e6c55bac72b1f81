/* The C API's side of bench/bindings.py, which speaks as tests/bindings/repeater.py says.
 *
 * Usage: repeat SYMBOL PARAMS N C H W
 */
#include <time.h>

#include "model.h"

static double Seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int argc, char** argv) {
  if (argc != 7) return fputs("usage: repeat SYMBOL PARAMS N C H W\n", stderr), 2;
  const Model model = LoadModel(argv[1], argv[2], atoi(argv[3]), argv + 4);
  for (int count = 0; scanf(" predict %d", &count) == 1; fflush(stdout)) {
    const double start = Seconds();
    while (count-- > 0) Predict(&model);
    printf("%.9f\n", Seconds() - start);
  }
  return MXPredFree(model.predictor);
}
