"""How each world explains itself to a person. A module here is named after its world, and sets `GUIDE`."""
