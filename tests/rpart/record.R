# Runs rpart on the jobs that record.py wrote, and writes what it returns as JSON.
# Usage: Rscript record.R export TABLE FILE  or  Rscript record.R fit FOLDER
library(rpart)
library(jsonlite)

export_mlbench <- function(name, path) {
  data(list = name, package = "mlbench")
  # A prefix keeps levels such as "1" from being read back as numbers.
  table <- lapply(get(name), function(x) {
    if (is.factor(x)) ifelse(is.na(x), NA, sprintf("L%02d", as.integer(x))) else x
  })
  write.csv(table, xzfile(path), row.names = FALSE)
}

# The file holds the features, the target and the weights as doubles, so no digit is lost.
read_table <- function(job) {
  n_features <- length(job$kinds)
  cells <- matrix(readBin(job$file, "double", file.size(job$file) / 8), ncol = n_features + 2)
  cells[is.nan(cells)] <- NA
  table <- setNames(as.data.frame(cells), c(paste0("x", seq_len(n_features) - 1), "y", "w"))
  for (i in which(job$kinds != "number")) {
    levels <- seq_len(max(table[[i]], na.rm = TRUE))
    table[[i]] <- factor(table[[i]], levels, ordered = job$kinds[i] == "ordered")
  }
  if (job$method == "class") table$y <- factor(table$y)
  table[table$w > 0, ]
}

# rpart insists that priors add up to exactly 1.
exact_priors <- function(priors) {
  largest <- which.max(priors)
  while (sum(priors) != 1) priors[largest] <- priors[largest] + (1 - sum(priors)) * 0.75
  priors
}

run <- function(job) {
  table <- read_table(job)
  features <- grep("^x", names(table), value = TRUE)
  arguments <- list(reformulate(features, "y"), table,
    weights = table$w, method = job$method, cp = job$cp, x = TRUE, y = TRUE,
    xval = if (is.null(job$folds)) 0 else job$folds,
    maxcompete = if (is.null(job$folds)) 0 else 4
  )
  if (job$method == "class") {
    arguments$parms <- list(split = job$split)
    if (!is.null(job$priors)) arguments$parms$prior <- exact_priors(job$priors)
    arguments$parms$loss <- job$loss
  }
  arguments$cost <- job$cost
  fit <- do.call(rpart, arguments)
  frame <- fit$frame
  numbers <- as.integer(rownames(frame))
  result <- list(
    number = numbers, n = frame$n, risk = frame$dev, complexity = frame$complexity,
    n_competitors = frame$ncompete, n_surrogates = frame$nsurrogate,
    inner = as.integer(frame$var != "<leaf>"), label = frame$yval,
    feature = match(rownames(fit$splits), features) - 1,
    splits = unname(fit$splits[, c("count", "ncat", "improve", "adj"), drop = FALSE]),
    # As text, because the last bit of a cut can decide a row's side.
    place = sprintf("%.17g", fit$splits[, "index"]), levels = fit$csplit
  )
  if (job$method == "class") {
    n_classes <- nlevels(table$y)
    result$value <- unname(frame$yval2[, 1 + n_classes + seq_len(n_classes), drop = FALSE])
  }
  if (!is.null(job$folds)) {
    result$cp_table <- unname(fit$cptable)
    result$importance <- replace(numeric(length(features)),
      match(names(fit$variable.importance), features), fit$variable.importance
    )
    cps <- fit$cptable[, "CP"]
    if (length(cps) > 1 && is.null(job$cost)) { # xpred.rpart ignores the costs that xerror obeys
      probes <- c(10 * cps[1], sqrt(cps[-1] * cps[-length(cps)]))
      result$held_out <- t(unname(xpred.rpart(fit, job$folds, probes)))
    }
    fit$frame$yval <- numbers # so that predict names the node that it reaches
    result$predicted <- unname(predict(fit, table, type = "vector"))
  }
  Filter(length, result)
}

arguments <- commandArgs(trailingOnly = TRUE)
if (arguments[1] == "export") {
  export_mlbench(arguments[2], arguments[3])
} else {
  setwd(arguments[2])
  jobs <- fromJSON("jobs.json", simplifyDataFrame = FALSE)
  write_json(lapply(jobs, run), "results.json", digits = NA)
}
