"""The affective dialogue with many slots: its model, environments, belief tracker, planner and baselines."""
