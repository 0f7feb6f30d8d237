"""What runs before the libraries are installed. Standard library only."""
