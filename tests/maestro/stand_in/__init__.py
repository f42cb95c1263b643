"""A stand-in for Maestro and its agent: real gRPC and REST on loopback, delivering to a real API server."""

from tests.maestro.stand_in.agent import Agent
from tests.maestro.stand_in.server import Maestro, Security

__all__ = ["Agent", "Maestro", "Security"]
