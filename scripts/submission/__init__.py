"""The parts of scripts/submit."""
