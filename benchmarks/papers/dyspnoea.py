"""What is known of the Asia network's dyspnoea table without data.

Rows are the two causes: neither, one, the other, both. State 1 is dyspnoea. The paper has 14
constraints, of which we could read only the first; the others are the project's own. The five on "no" follow
from the five on "yes", so nine of ours are distinct.
"""

from collections.abc import Sequence

import numpy as np

from edgeagent.models import Constraint
from edgeagent.models.gram import Array


def table(yes: Sequence[float]) -> Array:
    """Complete the table from each row's probability of dyspnoea."""
    return np.column_stack([1 - np.array(yes), yes])


_ORDERS = [(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)]
CONSTRAINTS = [
    *(Constraint.ordered(f"yes {low} < {high}", (low, 1), (high, 1)) for low, high in _ORDERS),
    *(Constraint.ordered(f"no {high} < {low}", (high, 0), (low, 0)) for low, high in _ORDERS),
    Constraint.between("unlikely without a cause", (0, 1), high=0.5),
    *(Constraint.between(f"likely in row {row}", (row, 1), low=0.5) for row in (1, 2, 3)),
]
EXACT_PRIOR = table([0.25, 0.6875, 0.6875, 0.875])
"""The centroid of the tables that meet the constraints."""
