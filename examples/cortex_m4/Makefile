# Firmware around a model.c from `spiketrace export`. Copy this folder, and put that file in it.
#
#   make            builds firmware.elf, and prints its size
#   make emulate    runs it under QEMU, from steps.bin to outputs.bin
#   make native     does the same on this computer
#
# On Debian: apt install make gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm

CFLAGS = -std=c99 -O2 -Wall -Wextra
TARGET = -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
LINK = -T memory.ld -nostartfiles --specs=nano.specs --specs=rdimon.specs -Wl,--gc-sections

firmware.elf: main.c model.c cortex_m4.c board.h memory.ld
	arm-none-eabi-gcc $(CFLAGS) $(TARGET) $(LINK) main.c cortex_m4.c -lm -o $@
	arm-none-eabi-size $@

host: main.c model.c host.c board.h
	$(CC) $(CFLAGS) main.c host.c -lm -o $@

# With -icount shift=0 an instruction takes one nanosecond, and this board ticks every 40.
emulate: firmware.elf
	qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none \
	  -icount shift=0 -semihosting-config enable=on,target=native -kernel $<

native: host
	./host

.PHONY: emulate native
