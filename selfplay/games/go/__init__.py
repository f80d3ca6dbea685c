"""Go with area scoring and positional superko, on boards from 2x2 to 19x19."""
