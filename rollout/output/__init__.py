"""What is shown or written: the terminal, pictures, cards and files."""
