"""What to fetch and when: decisions only, with the time passed in."""
