"""From a problem to a trained model."""
