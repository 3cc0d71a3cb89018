"""The search for the smallest policy that reaches a return. Optuna runs it, and docs/fit.md describes it."""
