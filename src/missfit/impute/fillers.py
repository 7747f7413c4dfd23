"""Importing this registers every filler with the store, and loads no training code."""

from missfit.impute.chain_filler import ChainFiller
from missfit.impute.constant_filler import ConstantFiller
from missfit.impute.factor_filler import FactorFiller
from missfit.impute.forest_filler import ForestFiller
from missfit.impute.neighbour_filler import NeighbourFiller
from missfit.impute.network_filler import NetworkFiller

__all__ = [
    "ChainFiller",
    "ConstantFiller",
    "FactorFiller",
    "ForestFiller",
    "NeighbourFiller",
    "NetworkFiller",
]
