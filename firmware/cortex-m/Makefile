# make run [CPU=cortex-m4]: builds the firmware, and boots it under QEMU.

CPU ?= cortex-m0
MODEL ?= ../../generated/maze
BUILD ?= build

include $(MODEL)/maze.mk

BOARD.cortex-m0 := microbit
BOARD.cortex-m4 := mps2-an386
SOURCES := startup.c semihosting.c main.c $(MAZE_SOURCES)
CFLAGS := -std=c99 -mthumb -mcpu=$(CPU) -Os -Wall -Wextra -Wconversion -ffreestanding -ffunction-sections -fdata-sections

$(BUILD)/$(CPU).elf: $(SOURCES) $(MAZE_HEADERS) board.h link.ld
	mkdir -p $(BUILD)
	arm-none-eabi-gcc $(CFLAGS) $(MAZE_CPPFLAGS) $(SOURCES) -nostdlib -T link.ld -Wl,--gc-sections -lgcc -o $@

.PHONY: run
run: $(BUILD)/$(CPU).elf
	qemu-system-arm -machine $(BOARD.$(CPU)) -display none -monitor none -serial null -nic none \
		-semihosting-config enable=on,target=native -kernel $<
