"""Installs `algorithms/` and `schemes/` inside `selfplay`, off the user's import path."""

from setuptools import find_packages, setup

NESTED = find_packages(include=["algorithms*", "schemes*"])

setup(
    packages=[*find_packages(include=["selfplay*"]), *(f"selfplay.{name}" for name in NESTED)],
    package_dir={
        "selfplay": "selfplay",
        "selfplay.algorithms": "algorithms",
        "selfplay.schemes": "schemes",
    },
    package_data={"selfplay": ["py.typed", "*.pyi", "**/*.html", "**/*.css", "**/*.js", "**/*.h"]},
)
