"""`selfplay check`: tests a plug-in against its contract, and says what is wrong."""
