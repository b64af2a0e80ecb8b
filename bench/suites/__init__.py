"""Each module has `run(report, seed)`."""
