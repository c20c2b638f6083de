/* What main.c needs of the machine that it runs on. */
#pragma once

#include <stdint.h>

/* The clock's ticks since the last call, which must be fewer than 2^24. */
uint32_t board_ticks(void);
