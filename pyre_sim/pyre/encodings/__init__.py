"""The building as numbers, for policies that read no text."""

from pyre_sim.pyre.encodings import egocentric, published

ENCODINGS = {encoding.name: encoding for encoding in (egocentric.ENCODING, published.ENCODING)}
