"""What a graph needs beyond `engine`: reading it, copying it, and other libraries' numbers."""
