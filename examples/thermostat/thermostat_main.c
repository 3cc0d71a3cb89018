/* The thermostat's firmware. It starts from the trained values, and goes on learning in its own room. */
#include "thermostat_learner.h"

/* Your board supplies these. The thermometers count sixteenths of a degree. */
int32_t read_room(void);
int32_t read_radiator(void);
void set_boiler(bool on);
void sleep_minutes(unsigned minutes);
uint32_t serial_number(void);

#define TARGET (21 * 16)
#define START_COST 500 /* thousandths */

static thermostat_learner_t learner;

/* Fills an observation, and returns how far the room is from its target, in thousandths of a degree. */
static int32_t observe(thermostat_obs_t obs[THERMOSTAT_OBS_SIZE], bool heating)
{
    const int32_t room = read_room();

    obs[THERMOSTAT_OBS_TEMPERATURE] = thermostat_obs_temperature(room);
    obs[THERMOSTAT_OBS_RADIATOR] = thermostat_obs_radiator(read_radiator());
    obs[THERMOSTAT_OBS_HEATING] = thermostat_obs_heating(heating);
    return (room > TARGET ? room - TARGET : TARGET - room) * 1000 / 16;
}

int main(void)
{
    thermostat_obs_t obs[THERMOSTAT_OBS_SIZE], next[THERMOSTAT_OBS_SIZE];
    bool heating = false;

    thermostat_init_trained(&learner, serial_number());
    observe(obs, heating);
    for (;;) {
        const thermostat_action_t action = thermostat_act(&learner, obs);
        int32_t cost = action == THERMOSTAT_ACTION_HEAT && !heating ? START_COST : 0;

        heating = action == THERMOSTAT_ACTION_HEAT;
        set_boiler(heating);
        sleep_minutes(10);
        cost += observe(next, heating);

        /* The reward must be the simulator's, or the trained values do not describe it. */
        thermostat_learn(&learner, obs, action, thermostat_reward_from_milli(-cost), next, THERMOSTAT_RUNNING);
        for (size_t i = 0; i < THERMOSTAT_OBS_SIZE; i++) {
            obs[i] = next[i];
        }
    }
}
