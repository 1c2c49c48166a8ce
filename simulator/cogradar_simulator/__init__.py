"""A radar's front end, simulated: it knows the truth, sends only samples, and keeps the score."""

from cogradar_simulator.address import ServiceError
from cogradar_simulator.client import RadarClient
from cogradar_simulator.front_end import FrontEnd
from cogradar_simulator.run import InProcess, play
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.scoring import Score, score

__all__ = [
    "FrontEnd",
    "InProcess",
    "RadarClient",
    "Scenario",
    "Score",
    "ServiceError",
    "play",
    "score",
]
