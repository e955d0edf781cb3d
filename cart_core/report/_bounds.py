"""How much a page holds, whatever the size of the model. The page says what it leaves out."""

MAX_SPLITS = 1_000
MAX_STEPS = 100
MAX_CONDITIONS = 30
MAX_CHARACTERS = 300
#: A cut in the tables of stability, where a list of categories is not folded.
MAX_CUT_CHARACTERS = 2_000
MAX_CLASSES = 12
#: The classes whose precision and recall are listed.
MAX_MEASURED_CLASSES = 30
MAX_OUTPUTS = 6
MAX_FEATURES = 15
#: The characters that the filter's lists of levels may take.
MAX_LEVEL_CHARACTERS = 400_000
#: The characters that all the lists which can be opened may take, and that one may.
MAX_FOLDED_CHARACTERS, MAX_LIST_CHARACTERS = 300_000, 30_000
MAX_CURVE_POINTS = 300
#: About how many points the gains curves of one size have in all.
MAX_GAINS_POINTS = 80
#: Nodes × the classes that have figures beside the rules.
MAX_RULE_FIGURES = 4_200
#: The rows of a forest's table of columns.
MAX_COLUMNS = 100
#: Each size of tree is evaluated only while rows × sizes stays below this.
MAX_EVALUATED_ROWS = 5_000_000
#: Likewise for a comparison, which reads its rows again at each size.
MAX_COMPARED_ROWS = 1_000_000


def clip(text: str, length: int = MAX_CHARACTERS) -> str:
    """The text, or its start and a remark that no reader can take for part of it."""
    n_over = len(text) - length
    return text if n_over <= 40 else f"{text[:length]}… [{n_over:,} more characters]"
