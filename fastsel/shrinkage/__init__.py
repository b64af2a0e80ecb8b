"""The penalised problem and its solvers, under LARS and the lasso."""
