"""What a game is: its facts, its rules, and a batch of it in play. It never imports torch."""
