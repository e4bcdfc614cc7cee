"""The base of every table in a study file."""

from pydantic import BaseModel, ConfigDict


class Table(BaseModel):
    """Unknown keys are refused, so that a typing slip never passes as a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
