"""The wordings of a view, by the name of their style."""

from pyre_sim.pyre.brief import brief
from pyre_sim.pyre.lean import lean
from pyre_sim.pyre.narrative import narrative

WORDINGS = {"narrative": narrative, "lean": lean, "brief": brief}
