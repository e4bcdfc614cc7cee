"""Hybrid process models: mass balances with a small neural network for the unknown rates."""
