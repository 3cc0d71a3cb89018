"""From floating point to integers. Networks here take the codes of an observation, divided by ACTIVATION_ONE."""
