"""The wordings of a view, by the name of their style."""

from pyre_sim.pyre.brief import brief, briefs
from pyre_sim.pyre.lean import lean, leans
from pyre_sim.pyre.narrative import narrative, narratives

WORDINGS = {"narrative": narrative, "lean": lean, "brief": brief}
"""From one agent's records, which a probe may have altered."""
BATCH_WORDINGS = {"narrative": narratives, "lean": leans, "brief": briefs}
