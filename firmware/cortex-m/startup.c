/* From reset to main on any Cortex-M, with no C library. */
#include "board.h"

/* From link.ld. */
extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

int main(void);
void reset(void);

void reset(void)
{
    const uint32_t *from = data_image;

    for (uint32_t *to = data_start; to < data_end; to++) {
        *to = *from++;
    }
    for (uint32_t *to = bss_start; to < bss_end; to++) {
        *to = 0;
    }
    board_stop(main() == 0);
}

static void fault(void)
{
    board_print("fault\n");
    board_stop(false);
}

/* No interrupt is enabled, and every other fault ends as a hard fault, so the table can stop there. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
