/* A dense network as one would write it by hand. constants.h gives LAYERS, WIDEST, widths and parameters. */
#include "constants.h"

int decide(const float *inputs)
{
    const float *parameter = parameters;
    float buffers[2][WIDEST];
    int best = 0;

    for (int layer = 0; layer < LAYERS; layer++) {
        float *outputs = buffers[layer % 2];

        for (int neuron = 0; neuron < widths[layer + 1]; neuron++) {
            float sum = *parameter++;

            for (int i = 0; i < widths[layer]; i++) {
                sum += *parameter++ * inputs[i];
            }
            outputs[neuron] = sum > 0.0f || layer == LAYERS - 1 ? sum : 0.0f;
        }
        inputs = outputs;
    }
    for (int action = 1; action < widths[LAYERS]; action++) {
        best = inputs[action] > inputs[best] ? action : best;
    }
    return best;
}
