/* The radio's firmware. It learns from every packet, and so moves away from a channel that goes bad. */
#include "radio_learner.h"

/* Your board supplies these. */
void wait_for_packet(void);
bool send_and_hear_ack(uint8_t channel);
uint32_t serial_number(void);

static const uint8_t channels[RADIO_ACTIONS] = {12, 15, 17, 20, 22, 24};

static radio_learner_t learner;

int main(void)
{
    radio_init_trained(&learner, serial_number());
    for (;;) {
        wait_for_packet();

        const radio_action_t action = radio_act(&learner, 0); /* a bandit's only state is 0 */
        const bool delivered = send_and_hear_ack(channels[action]);

        radio_learn(&learner, 0, action, delivered ? RADIO_REWARD(1) : RADIO_REWARD(0), 0, RADIO_RUNNING);
    }
}
