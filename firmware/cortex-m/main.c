/* Learns the six rooms from nothing, and prints the way out of each. */
#include "board.h"
#include "maze_learner.h"
#include "maze_selftest.h"

#define OUTSIDE 5u
#define EPISODES 1000u

static maze_learner_t learner;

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

static void print_room(maze_state_t room)
{
    const char digit[] = {(char)('0' + room), '\0'};

    board_print(digit);
}

static void print_path(maze_state_t room)
{
    print_room(room);
    for (unsigned moves = 0; room != OUTSIDE && moves < MAZE_STATES; moves++) {
        room = maze_greedy(&learner, room);
        board_print(" ");
        print_room(room);
    }
    board_print("\n");
}

int main(void)
{
    if (!maze_selftest()) {
        board_print("self-test FAILED\n");
        return 1;
    }
    board_print("self-test passed\n");

    maze_init_blank(&learner, 1);
    for (unsigned episode = 0; episode < EPISODES; episode++) {
        explore((maze_state_t)(episode % MAZE_STATES));
    }
    for (maze_state_t room = 0; room < OUTSIDE; room++) {
        print_path(room);
    }
    return 0;
}
