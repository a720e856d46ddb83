"""What surrounds a LeKiwi: the parts to print for it, and stand-ins that `clutch` is checked against."""
