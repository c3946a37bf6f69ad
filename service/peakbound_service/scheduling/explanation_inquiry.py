"""A query for the most probable explanation."""

from functools import cached_property

import numpy as np

from peakbound_engine.arrays import Flags
from peakbound_engine.inference.ledger import Peak
from peakbound_engine.inference.logarithms import rounded_down, rounded_up
from peakbound_engine.inference.problem import Problem
from peakbound_engine.update import Explanation, Interval, Status, Update
from peakbound_service.scheduling.groups import Group
from peakbound_service.scheduling.inquiry import LOG_TEN, Inquiry


class ExplanationInquiry(Inquiry):
    def _pose(self, wanted: Flags) -> Problem:
        return self.question.pose(wanted, ~self._nothing)

    @cached_property
    def _total(self) -> Group:
        return self._group_for_total(self._first)

    def _explanation(self, peak: Peak, ceiling: float) -> Explanation:
        problem, network = self._first.problem, self._network
        # The two entries at the end are for CERTAIN and IMPOSSIBLE.
        taken = np.zeros(problem.graph.state_starts[-1] + 2, np.bool_)
        taken[problem.graph.state_starts[:-1] + peak.states] = taken[-2] = True
        states = np.flatnonzero(taken[problem.states]) - network.state_starts[:-1]
        pairs = zip(network.variables, states.tolist(), strict=True)
        bounds = Interval(
            rounded_down(peak.lower / LOG_TEN), min(rounded_up(peak.upper / LOG_TEN), ceiling)
        )
        return Explanation(
            {variable.name: variable.states[state] for variable, state in pairs}, bounds
        )

    def update(self, sequence: int, elapsed_seconds: float, status: Status) -> Update:
        best, peak = self._log10_total(), self._first.ledger.best_peak
        explanations = (self._explanation(peak, best.upper),) if peak else ()
        return Update(sequence, elapsed_seconds, status, log10_best=best, explanations=explanations)
