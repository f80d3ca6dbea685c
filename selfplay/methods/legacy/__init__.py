"""The one place that turns older ways of writing settings into explicit settings.

- `spellings`: Regym's names for our settings.
- `networks`: Regym's keys for a network.
- `implied`: what giving a key used to choose besides, in Regym and in settings of version 1.
"""
