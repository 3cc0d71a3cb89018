/* All that the example needs from a board. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

void board_print(const char *text);
void board_stop(bool success);

#endif
