/* The node's firmware. It uses the frozen policy, which keeps no state. */
#include "solar_policy.h"

/* Your board supplies these. */
int32_t read_millijoules(void);
int32_t read_hour(void);
void report_for_two_hours(unsigned reports);

static const uint8_t reports[SOLAR_ACTIONS] = {
    [SOLAR_ACTION_SLEEP] = 0,
    [SOLAR_ACTION_SLOW] = 4,
    [SOLAR_ACTION_STEADY] = 12,
    [SOLAR_ACTION_FAST] = 30,
};

int main(void)
{
    for (;;) {
        solar_obs_t obs[SOLAR_OBS_SIZE];

        obs[SOLAR_OBS_CHARGE] = solar_obs_charge(read_millijoules());
        obs[SOLAR_OBS_HOUR] = solar_obs_hour(read_hour());
        report_for_two_hours(reports[solar_policy(obs)]);
    }
}
