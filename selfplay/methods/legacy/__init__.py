"""The one place that turns older ways of writing settings into explicit settings.

- `spellings`: Regym's names for our settings.
- `agents`, `networks`: Regym's keys that take more than another name.
- `implied`: what giving a key used to choose besides, in Regym and in settings of version 1.
"""
