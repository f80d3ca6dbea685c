"""Euchre, with the rules and the numbering of OpenSpiel's."""
