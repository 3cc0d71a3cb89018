"""From an imported model to one of ours: checks it against its problem, calibrates it, and codes its inputs."""
