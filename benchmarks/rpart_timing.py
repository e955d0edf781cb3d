"""Times R's rpart on a table that is already in its memory. It needs R with rpart."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

SCRIPT = """
table <- read.csv(commandArgs(TRUE), stringsAsFactors = TRUE, na.strings = "")
if ({classifies}) table$y <- factor(table$y)
w <- table$weight
table$weight <- NULL
fit <- function() rpart::rpart(y ~ ., table, weights = w, {settings})
invisible(rpart::rpart(y ~ ., head(table, 50), xval = 0))
requests <- file("stdin", "r")
while (length(n_fits <- as.integer(readLines(requests, 1)))) {{
  seconds <- sum(system.time(for (i in seq_len(n_fits)) tree <- fit())[1:2])
  cat(seconds / n_fits, sum(tree$frame$var == "<leaf>"), "\\n")
  flush(stdout())
}}
"""


@contextmanager
def rpart_timer(frame, y, classifies, weights=None, settings="cp = 0.01"):
    """Gives a function from a number of fits to their mean seconds, and the tree's leaves.

    R stays open between calls, so that it can take turns with us. Its clock counts milliseconds.
    """
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "time.R"), Path(folder, "table.csv")
        script.write_text(SCRIPT.format(classifies=int(classifies), settings=settings))
        frame = frame.assign(y=y) if weights is None else frame.assign(y=y, weight=weights)
        frame.to_csv(table, index=False)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["Rscript", script, table], **pipes) as r:

            def time_fits(n_fits):
                print(n_fits, file=r.stdin, flush=True)
                if not (answer := r.stdout.readline()):
                    raise subprocess.CalledProcessError(r.wait(), r.args)
                seconds, n_leaves = answer.split()
                return float(seconds), int(n_leaves)

            yield time_fits


def time_rpart(frame, y, classifies, n_fits, weights, settings):
    with rpart_timer(frame, y, classifies, weights, settings) as time_fits:
        return time_fits(n_fits)
