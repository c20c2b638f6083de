/* Starts a Cortex-M4, and runs main. Files and printing go to the debugger, or to QEMU, by
 * semihosting. The registers are the processor's own, so they are the same on every board. */

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "board.h"

#define COPROCESSOR_ACCESS (*(volatile uint32_t*)0xE000ED88)
#define SYSTICK_CONTROL (*(volatile uint32_t*)0xE000E010)
#define SYSTICK_RELOAD (*(volatile uint32_t*)0xE000E014)
#define SYSTICK_VALUE (*(volatile uint32_t*)0xE000E018)

enum {
  FULL_ACCESS_TO_FPU = 0xF << 20,
  SYSTICK_ON_PROCESSOR_CLOCK = 5,
  SYSTICK_LARGEST = 0xFFFFFF,
};

/* From memory.ld. */
extern char stack_top[], data_start[], data_end[], data_in_flash[];
extern char bss_start[], bss_end[], heap_start[], heap_end[];

void initialise_monitor_handles(void);
int main(void);

uint32_t board_ticks(void) {
  static uint32_t before;
  const uint32_t now = SYSTICK_VALUE; /* It counts down. */
  const uint32_t ticks = (before - now) & SYSTICK_LARGEST;
  before = now;
  return ticks;
}

/* Where malloc gets its memory. */
void* _sbrk(ptrdiff_t bytes) {
  static char* top = heap_start;
  if (bytes > heap_end - top) return (void*)-1;
  top += bytes;
  return top - bytes;
}

void on_reset(void) {
  COPROCESSOR_ACCESS |= FULL_ACCESS_TO_FPU;
  __asm__ volatile("dsb\n\tisb" ::: "memory");
  memcpy(data_start, data_in_flash, data_end - data_start);
  memset(bss_start, 0, bss_end - bss_start);
  SYSTICK_RELOAD = SYSTICK_LARGEST;
  SYSTICK_VALUE = 0;
  SYSTICK_CONTROL = SYSTICK_ON_PROCESSOR_CLOCK;
  initialise_monitor_handles();
  const int status = main();
  fflush(NULL);
  _exit(status);
}

static void on_fault(void) {
  fputs("the processor has faulted\n", stderr);
  _exit(EXIT_FAILURE);
}

/* The processor reads this at address 0. Every fault that is not enabled becomes a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
  char* stack;
  void (*reset)(void);
  void (*non_maskable_interrupt)(void);
  void (*hard_fault)(void);
} vectors = {stack_top, on_reset, on_fault, on_fault};
