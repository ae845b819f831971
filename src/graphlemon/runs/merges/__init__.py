"""What a merge settles before it starts: its branches, and how to test them."""
