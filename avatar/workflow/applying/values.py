"""The values of any field or expression, at a step counted from 1."""

import numpy as np

from avatar.data.steps import step_index
from avatar.features import Evaluator
from avatar.findings.table import term_for
from avatar.workflow import inputs


def values(data: inputs.Data, expression: str, step: int = 1) -> np.ndarray:
    """Compute a field or an expression at every site of one step.

    Parameters
    ----------
    data
        A path, an open dataset or a PyVista mesh.
    expression
        The name of a field, a vector or a tensor; or an expression, as rules use them.
    step
        Counted from 1.

    Returns
    -------
    numpy.ndarray
        A value for each site in file order, NaN where there is none. A vector has a row of 3 for
        each site, and a tensor one of 9. Element variables are averaged to the nodes.

    Examples
    --------
    >>> avatar.values("crush.ex2", "peak(magnitude(VEL))", step=30).shape
    (10088,)
    >>> avatar.values("crush.ex2", "DISPL", step=30).shape
    (10088, 3)
    """
    dataset = inputs.open(data)
    index = step_index(step, dataset.step_count, dataset.path)
    term = term_for(expression, dataset)
    if not term.args and (group := dataset.groups.get(term.name)):
        zeros = np.zeros(dataset.geometry(index).size, np.float32)
        parts = [dataset.read(index, name) if name else zeros for name in group.components]
        return np.column_stack(parts)
    (column,) = Evaluator(dataset, [term], dtype=None).columns(index)
    return np.array(column)
