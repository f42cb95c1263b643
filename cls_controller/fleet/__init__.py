"""Rollouts and sweeps."""
