"""Extensions of PPO. Each is found by name, like a plug-in."""
