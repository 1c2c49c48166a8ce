"""What a step may spend. It is counted in operations and not in time, so a replay repeats exactly.

An operation is about one complex multiplication and addition. Each stage states what it costs.
"""

from cogradar.compiling import inlined
from cogradar.tables import Record

OPERATIONS_PER_SECOND = 7e8
"""On an ordinary core, with a margin. `benchmarks/real_time.py` checks it."""
LEAST_BUDGET_S = 1e-3
"""With less, a search on a small array could not get through one of its stages."""
FIRST_SCAN_BUDGETS = 10
"""A first scan has no tracks to start from."""
ANALYSIS_S = 1.0
"""The least budget for one scan that is analysed alone."""
CALL = 3_000
"""What a call from Python into NumPy or a kernel costs, with the lines around it."""
STEP = 40 * CALL
"""What the Python around the stages of a step costs, at most."""
SINE = 25
"""What a sine and cosine, an exponential or a logarithm costs."""


class Budget(Record):
    left: float
    ran_out: bool
    """Whether any work has been refused."""


@inlined
def affords(budget: Budget, operations: float) -> bool:
    """Spend them, if they are left."""
    if operations > budget.left:
        budget.ran_out = True
        return False
    budget.left -= operations
    return True
