/* Learns the six rooms from nothing and keeps that in EEPROM. After a power cut it has no need to learn again. */
#include <avr/eeprom.h>
#include <avr/sleep.h>
#include <maze_selftest.h>
#include <maze_store.h>

#ifndef SELFTEST
#define SELFTEST 1
#endif

const maze_state_t OUTSIDE = 5;
const unsigned ROUNDS = 200; /* of an episode from each room */

static maze_learner_t learner;

static bool read_eeprom(void *, uint32_t address, uint8_t *bytes, size_t size)
{
    eeprom_read_block(bytes, (const void *)(uintptr_t)address, size);
    return true;
}

static bool write_eeprom(void *, uint32_t address, const uint8_t *bytes, size_t size)
{
    eeprom_update_block(bytes, (void *)(uintptr_t)address, size);
    return true;
}

static const maze_store_t store = {read_eeprom, write_eeprom, NULL, NULL, 0, MAZE_STORE_SIZE, 2};

/* An action is the room to go to. Staying outside would earn the reward again, so getting there only truncates. */
static void explore(maze_state_t room)
{
    do {
        const maze_action_t next = maze_act(&learner, room);
        const bool is_out = next == OUTSIDE;

        maze_learn(&learner, room, next, is_out ? MAZE_REWARD(1) : 0, next, is_out ? MAZE_TRUNCATED : MAZE_RUNNING);
        room = next;
    } while (room != OUTSIDE);
}

static void print_path(maze_state_t room)
{
    for (uint8_t moves = 0; room != OUTSIDE && moves < MAZE_STATES; moves++) {
        Serial.write('0' + room);
        Serial.write(' ');
        room = maze_greedy(&learner, room);
    }
    Serial.write('0' + room);
    Serial.println();
}

void setup()
{
    Serial.begin(9600);
#if SELFTEST
    if (!maze_selftest()) {
        Serial.println(F("self-test FAILED"));
        return;
    }
    Serial.println(F("self-test passed"));
#endif

    if (maze_store_load(&store, &learner)) {
        Serial.println(F("restored"));
    } else {
        maze_init_blank(&learner, 1);
        for (unsigned round = 0; round < ROUNDS; round++) {
            for (maze_state_t room = 0; room < MAZE_STATES; room++) {
                explore(room);
            }
        }
        Serial.println(maze_store_save(&store, &learner) ? F("saved") : F("not saved"));
    }
    for (maze_state_t room = 0; room < OUTSIDE; room++) {
        print_path(room);
    }
}

/* Sleeps until the next reset. */
void loop()
{
    Serial.flush();
    noInterrupts();
    sleep_mode();
}
