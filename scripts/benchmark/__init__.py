"""The benchmark harness; scripts/benchmark/run starts it."""
