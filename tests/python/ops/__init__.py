"""The cases of test_operators.py: a module for each family, with a list called CASES."""
