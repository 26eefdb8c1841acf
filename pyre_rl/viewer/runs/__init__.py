"""Reading a run, finished or still training, as plain data: nothing in it is executed, loaded or written."""
