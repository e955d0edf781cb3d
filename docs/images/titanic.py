"""Draw the README's picture: python docs/images/titanic.py"""

from pathlib import Path

import numpy as np

from cart_core import CARTClassifier, plot
from cart_core.datasets import load_titanic

X, survived = load_titanic()
X["class"], X["siblings_or_spouse"] = X.pop("pclass"), X.pop("sibsp")
model = CARTClassifier().fit(X, {"outcome": np.where(survived == 1, "survived", "died")})
plot.tree(model).figure.savefig(Path(__file__).with_suffix(".png"), dpi=120)
