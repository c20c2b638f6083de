/* A Cortex-M4 with 1 MiB of flash and 256 KiB of RAM. For your own chip, change MEMORY.
 *
 * The stack and the heap have their place in RAM like any array, so a program that links also fits.
 * The stack comes first: if it overflows, it leaves RAM and faults, and spoils no weight. */

MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1024K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}

STACK_SIZE = 4K;
HEAP_SIZE = 4K; /* For the buffers of stdio. The model uses none. */

ENTRY(on_reset)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text*)
    *(.rodata*)
  } > FLASH

  .ARM.exidx : { *(.ARM.exidx*) } > FLASH

  .stack (NOLOAD) : {
    . += STACK_SIZE;
    stack_top = .;
  } > RAM

  .data : ALIGN(8) {
    data_start = .;
    *(.data*)
    data_end = .;
  } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);

  .bss (NOLOAD) : ALIGN(8) {
    bss_start = .;
    *(.bss*)
    *(COMMON)
    bss_end = .;
  } > RAM

  .heap (NOLOAD) : ALIGN(8) {
    heap_start = .;
    end = .; /* newlib wants this name. */
    . += HEAP_SIZE;
    heap_end = .;
  } > RAM
}
