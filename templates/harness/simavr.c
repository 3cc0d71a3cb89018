/* Calls functions on simavr's ATmega328P. The simavr program is not used: it opens a debugger's port at a crash. */
#include <stdlib.h>

#include <simavr/sim_avr.h>
#include <simavr/sim_core.h>

#define LAST_ADDRESS 0xFFFFu /* of flash and of RAM, so that no stray pointer leaves them */
#define RETURN_ADDRESS 0xFFF0u
#define STACK_TOP 0x7FFFu
#define FIRST_ARGUMENT 24 /* a pair of registers; the others go down from it */
#define MOST_CYCLES 7 /* of one instruction */

enum { RETURNED, FAULTED, STILL_RUNNING };

static void say_nothing(avr_t *avr, const int level, const char *format, va_list arguments)
{
}

avr_t *start(void)
{
    avr_global_logger_set(say_nothing);

    avr_t *avr = avr_make_mcu_by_name("atmega328p");

    avr->flashend = avr->ramend = LAST_ADDRESS;
    avr_init(avr);
    return avr;
}

void stop(avr_t *avr)
{
    avr_terminate(avr);
    free(avr);
}

uint8_t *flash(avr_t *avr)
{
    return avr->flash;
}

uint8_t *ram(avr_t *avr)
{
    return avr->data;
}

/* Counts how often each instruction ran, by the cycles that it took, unless `counts` is NULL. */
int call(avr_t *avr, uint32_t function, const uint16_t *arguments, int count, uint64_t limit,
         uint32_t (*counts)[MOST_CYCLES + 1])
{
    for (int i = 0; i < count; i++) {
        avr->data[FIRST_ARGUMENT - 2 * i] = arguments[i] & 0xFF;
        avr->data[FIRST_ARGUMENT - 2 * i + 1] = arguments[i] >> 8;
    }
    avr->data[1] = 0; /* the compiler's zero */
    _avr_sp_set(avr, STACK_TOP);
    _avr_push_addr(avr, RETURN_ADDRESS);
    avr->state = cpu_Running;
    for (avr->pc = function; avr->pc != RETURN_ADDRESS; limit--) {
        const avr_flashaddr_t at = avr->pc;
        const avr_cycle_count_t before = avr->cycle;

        if (limit == 0) {
            return STILL_RUNNING;
        }
        avr->run_cycle_count = 0; /* one instruction at a time */
        avr->pc = avr_run_one(avr);
        if (avr->state != cpu_Running || avr->pc > RETURN_ADDRESS) {
            return FAULTED;
        }
        if (counts != NULL) {
            counts[at / 2][avr->cycle - before]++;
        }
    }
    return RETURNED;
}
