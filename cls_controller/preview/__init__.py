"""Passes that write nothing: diff, observe mode, render, test and explain."""
