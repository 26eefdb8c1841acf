"""What is particular to Pyre on the wire."""
