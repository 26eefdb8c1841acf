"""Python runs this in each process that a test starts. It saves a quarter of the time that importing TRL takes."""

import atexit
import gc

gc.set_threshold(200_000)
# The last collection would walk every imported module.
atexit.register(gc.freeze)
