/* simulate SKETCH.elf EEPROM.bin: one power cycle of an Uno under simavr. It prints the serial port.
 * The simavr command forgets the EEPROM when it ends, and this keeps it in the file. */
#include <simavr/avr_eeprom.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>
#include <string.h>

#define FREQUENCY 16000000u
#define MOST_SECONDS 10u /* on the chip's clock */

static void print_byte(avr_irq_t *irq, uint32_t byte, void *context)
{
    (void)irq, (void)context;
    putchar((int)byte);
}

int main(int count, char **arguments)
{
    static elf_firmware_t firmware;
    static uint8_t bytes[1024];
    avr_eeprom_desc_t eeprom = {bytes, 0, sizeof bytes};
    uint32_t uart_flags = 0; /* no copy on the console, and no waiting in real time */
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    FILE *file;

    if (count != 3 || elf_read_firmware(arguments[1], &firmware) != 0) {
        fputs("usage: simulate SKETCH.elf EEPROM.bin\n", stderr);
        return 2;
    }
    memset(bytes, 0xFF, sizeof bytes);
    if ((file = fopen(arguments[2], "rb")) != NULL) {
        eeprom.size = (uint32_t)fread(bytes, 1, sizeof bytes, file);
        fclose(file);
    }

    firmware.frequency = FREQUENCY;
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr_ioctl(avr, AVR_IOCTL_EEPROM_SET, &eeprom);
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &uart_flags);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), print_byte, NULL);
    while (avr->state != cpu_Done && avr->state != cpu_Crashed && avr->cycle < MOST_SECONDS * FREQUENCY) {
        avr_run(avr);
    }

    eeprom.size = sizeof bytes;
    avr_ioctl(avr, AVR_IOCTL_EEPROM_GET, &eeprom);
    if ((file = fopen(arguments[2], "wb")) == NULL || fwrite(bytes, sizeof bytes, 1, file) != 1 || fclose(file) != 0) {
        perror(arguments[2]);
        return 2;
    }
    return avr->state == cpu_Crashed;
}
