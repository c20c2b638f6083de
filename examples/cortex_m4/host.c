/* In place of cortex_m4.c, to run the same main.c and model.c on your own computer. */

#include "board.h"

uint32_t board_ticks(void) { return 0; }
