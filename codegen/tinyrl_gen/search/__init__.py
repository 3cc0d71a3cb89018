"""The search for the smallest policy that reaches a return. Optuna runs it: see docs/reference/commands.md."""
