"""Installs `algorithms/` and `schemes/` inside `selfplay`, off the user's import path."""

from setuptools import find_packages, setup

NESTED = {
    "selfplay.algorithms": "algorithms",
    "selfplay.algorithms.extensions": "algorithms/extensions",
    "selfplay.schemes": "schemes",
}

setup(
    packages=[*find_packages(include=["selfplay", "selfplay.*"]), *NESTED],
    package_dir={"selfplay": "selfplay", **NESTED},
    package_data={"selfplay": ["py.typed", "**/*.html", "**/*.css", "**/*.js"]},
)
