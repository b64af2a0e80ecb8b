"""Benchmarks: problems × one adapter for each peer, with the answers compared."""
