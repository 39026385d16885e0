"""Packaging of Orange3-EVDRules."""

from pathlib import Path

from setuptools import find_namespace_packages, setup

setup(
    name="Orange3-EVDRules",
    version="0.1.0",
    description="Readable rules and trees whose probabilities hold on new data",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="GPL-3.0-or-later",
    keywords=["orange3 add-on", "rule learning", "decision trees"],
    python_requires=">=3.11",
    # No orangecontrib/__init__.py: it would hide other add-ons.
    packages=find_namespace_packages(include=["orangecontrib.evdrules*"]),
    package_data={"": ["*.svg", "*.ows", "*.tab", "*.html", "*.png"]},
    install_requires=[
        "orange3>=3.40",
        "AnyQt",
        "joblib>=1.4",
        "numba>=0.60",
        "numpy",
        "pandas",
        "scikit-learn",
        "scipy>=1.9",
    ],
    extras_require={
        "gui": ["PyQt6", "PyQt6-WebEngine"],
        "test": ["pytest", "hypothesis", "markdown", "PyQt6", "dask[distributed]"],
        "lint": ["ruff", "mypy"],
    },
    entry_points={
        "orange3.addon": ["evdrules = orangecontrib.evdrules"],
        "orange.widgets": ["EVD Rules = orangecontrib.evdrules.widgets"],
        "orange.widgets.tutorials": ["evdrules = orangecontrib.evdrules.tutorials"],
    },
)
