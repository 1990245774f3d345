"""The nets that bench/nets times, each written for Scull and for PyTorch."""
