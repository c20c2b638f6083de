/* Takes an exported model through the steps in steps.bin, and writes its outputs to outputs.bin.
 * On a real device, this is where a sensor would be read. score.py writes and reads both files. */

#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "model.c"

struct step {
  int16_t begins_sequence;
  /* The class to learn, and the learning rate, which is 0 where it should not learn. */
  int16_t label;
  float rate;
  int16_t input[MODEL_INPUTS];
};

#ifdef MODEL_ONE /* It was exported with --int8. */

static int32_t output[MODEL_OUTPUTS];

/* Returns the ticks that the model took. */
static uint32_t take(const struct step* step) {
  board_ticks();
  model_step(step->input, output);
  return board_ticks();
}

#else

static float output[MODEL_OUTPUTS];

static int model_saturated(void) { return 0; }

static uint32_t take(const struct step* step) {
  static float input[MODEL_INPUTS];
  for (long i = 0; i < MODEL_INPUTS; ++i) input[i] = step->input[i];
  board_ticks();
#if MODEL_LEARNS
  if (step->rate > 0) {
    const float target = step->label;
    model_learn(input, &target, step->rate, output);
    return board_ticks();
  }
#endif
  model_step(input, output);
  return board_ticks();
}

#endif

static FILE* open_file(const char* name, const char* mode) {
  FILE* const file = fopen(name, mode);
  if (file == NULL) perror(name);
  return file;
}

int main(void) {
  static struct step step;
  FILE* const steps = open_file("steps.bin", "rb");
  FILE* const outputs = open_file("outputs.bin", "wb");
  if (steps == NULL || outputs == NULL) return EXIT_FAILURE;

  while (fread(&step, sizeof step, 1, steps) == 1) {
    if (step.begins_sequence) model_reset();
    const uint32_t ticks = take(&step);
    const uint32_t saturated = model_saturated();
    fwrite(&ticks, sizeof ticks, 1, outputs);
    fwrite(&saturated, sizeof saturated, 1, outputs);
    fwrite(output, sizeof output, 1, outputs);
  }
  return ferror(steps) || ferror(outputs) || fclose(outputs) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
