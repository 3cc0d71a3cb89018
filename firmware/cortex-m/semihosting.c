/* A board that is QEMU, or any chip with a debugger attached. Without one, print to a UART instead. */
#include "board.h"

#define SYS_WRITE0 0x04u
#define SYS_EXIT 0x18u
#define APPLICATION_EXIT 0x20026u
#define RUN_TIME_ERROR 0x20023u

static void ask_host(uint32_t operation, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;

    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text)
{
    ask_host(SYS_WRITE0, (uintptr_t)text);
}

void board_stop(bool success)
{
    for (;;) {
        ask_host(SYS_EXIT, success ? APPLICATION_EXIT : RUN_TIME_ERROR);
    }
}
