"""What passes between dispatchers: decisions only."""
