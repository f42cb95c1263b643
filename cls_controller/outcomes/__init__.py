"""Where an instance stands: phases, reports and commands."""
