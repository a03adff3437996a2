"""What travels with an appearance network, as JSON in the ONNX file's metadata.

The network takes `image`, uint8 RGB (batch, side, side, 3): what lies under each box, stretched
to a square. It gives `embedding` (batch, width), of unit length.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from croptally.core.card import Credit

APPEARANCE_KEY = "croptally.appearance"


class Recognition(BaseModel):
    """How well identities that took no part in training are told apart."""

    model_config = ConfigDict(frozen=True)

    identities: int
    queries: int
    # The share of later views that lie nearest to the first view of their own identity.
    top_1: float
    # Median cosine distances from a later view: to its own first view, and to the nearest other.
    own_distance: float
    rival_distance: float


class AppearanceCard(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    name: str
    parameters: int
    identities: int  # trained on
    unseen: Recognition
    unseen_at_start: Recognition  # of the weights that training began from
    training_data: tuple[Credit, ...] = ()
    licence: str = ""
    notes: str = ""
