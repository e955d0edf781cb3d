"""How much a page holds, whatever the size of the model. The page says what it leaves out."""

MAX_SPLITS = 1_000
MAX_STEPS = 100
MAX_CONDITIONS = 30
MAX_CHARACTERS = 300
MAX_CLASSES = 12
MAX_OUTPUTS = 6
MAX_FEATURES = 15
#: The characters that the filter's lists of levels may take.
MAX_LEVEL_CHARACTERS = 400_000
MAX_CURVE_POINTS = 300
#: Each size of tree is evaluated only while rows × sizes stays below this.
MAX_EVALUATED_ROWS = 500_000


def clip(text: str) -> str:
    """The text, or its start and a remark that no reader can take for part of it."""
    n_over = len(text) - MAX_CHARACTERS
    return text if n_over <= 40 else f"{text[:MAX_CHARACTERS]}… [{n_over:,} more characters]"
