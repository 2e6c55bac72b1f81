/* Times the predict API: the start up to the first result, and then each call. It prints
 * both in seconds, and the scores.
 *
 * Usage: predict SYMBOL PARAMS CALLS CHANNELS HEIGHT WIDTH
 */
#include <time.h>

#include "model.h"

/* Of the processor, since the process began. */
static double Seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

int main(int argc, char** argv) {
  if (argc != 7) return fputs("usage: predict SYMBOL PARAMS CALLS C H W\n", stderr), 2;
  const Model model = LoadModel(argv[1], argv[2], 1, argv + 4);
  Predict(&model);
  const double started = Seconds();
  const int calls = atoi(argv[3]);
  for (int call = 0; call < calls; ++call) Predict(&model);
  printf("%.6f %.9f\n", started, (Seconds() - started) / calls);
  for (uint32_t i = 0; i < model.num_scores; ++i) printf("%.7g\n", model.scores[i]);
  return MXPredFree(model.predictor);
}
