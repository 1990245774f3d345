"""The parts of bench/run. Standard library only: the peers run in environments of their own."""
