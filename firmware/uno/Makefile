# make run: builds the sketch with the Arduino builder, and powers a simulated Uno up once. Run it twice.

SKETCH ?= maze_uno/maze_uno.ino
LIBRARY ?= $(BUILD)/maze/maze_arduino.zip
BUILD ?= build
TINYRL_GEN ?= tinyrl-gen

# Where Debian has the Arduino core. Its avr-gcc lacks a macro that the core needs.
ARDUINO := -hardware /usr/share/arduino/hardware -hardware /usr/share/arduino-builder -tools /usr/bin \
	-fqbn arduino:avr:uno -prefs 'compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__ $(DEFINES)'
IMAGE := $(BUILD)/sketch/$(notdir $(SKETCH)).elf

$(IMAGE): $(wildcard $(SKETCH)) $(LIBRARY)
	mkdir -p $(BUILD)/sketch $(BUILD)/libraries
	unzip -qoDD $(LIBRARY) -d $(BUILD)/libraries
	arduino-builder -compile $(ARDUINO) -libraries $(BUILD)/libraries -build-path $(abspath $(BUILD)/sketch) $(SKETCH)

$(BUILD)/maze/maze_arduino.zip: ../../generated/maze/model.json
	$(TINYRL_GEN) emit $(<D) --target avr --arduino --out $(@D)

$(BUILD)/simulate: simulate.c
	mkdir -p $(BUILD)
	$(CC) -O2 -Wall -Wextra $< -lsimavr -o $@

.PHONY: run
run: $(IMAGE) $(BUILD)/simulate
	$(BUILD)/simulate $(IMAGE) $(BUILD)/eeprom.bin
